// Follows a job, and loads the page again when it has ended.
const bar = document.querySelector("[data-progress]");

async function follow() {
  const reply = await fetch(bar.dataset.progress).catch(() => null);
  if (reply) {
    const job = reply.ok ? await reply.json() : { running: false };
    if (!job.running) return location.reload();
    bar.value = job.percent;
  }
  setTimeout(follow, reply ? 400 : 3000);
}

setTimeout(follow, 400);
