"""Install the last commit outside the checkout, from a wheel and from a git URL, and use it."""

import csv
import gzip
import json
import os
import re
import shutil
import subprocess
import sys
import venv
from pathlib import Path
from tempfile import TemporaryDirectory
from urllib.request import HTTPCookieProcessor, ProxyHandler, build_opener

CHECKOUT = Path(__file__).resolve().parent.parent
CASES = CHECKOUT / "tests" / "cases" / "rounds.jsonl"
RELEASED_HOME = CHECKOUT / "tests" / "golden" / "0.2.0"
PIP = sys.executable, "-m", "pip", "--disable-pip-version-check", "--python"


def run(*command: object, folder: Path, status: int = 0) -> str:
    done = subprocess.run(list(map(str, command)), cwd=folder, capture_output=True, text=True)
    if done.returncode != status:
        sys.exit(f"{command} exited with {done.returncode}:\n{done.stdout}{done.stderr}")
    return done.stdout


def install(requirement: str, env: Path) -> dict[str, str]:
    """Returns the hash of each file of the packages and the command."""
    pins = CHECKOUT / "constraints.txt"
    # Most modules of the dependencies are never loaded, and the rest are compiled when they are.
    run(*PIP, env, "install", "--no-compile", "--constraint", pins, requirement, folder=env)
    (record,) = env.glob("lib/*/site-packages/cutcard-*.dist-info/RECORD")
    rows = csv.reader(record.read_text().splitlines())
    return {name: digest for name, digest, _ in rows if ".dist-info/" not in name}


def use(cutcard: Path, folder: Path) -> None:
    def call(*arguments: object, status: int = 0) -> str:
        return run(cutcard, "--home", "home", *arguments, folder=folder, status=status)

    assert "smallest bet is 20" in call("rules", "chips")
    assert "15 with a fault" in call("check", CASES, status=1)
    archive = CHECKOUT / "examples" / "stake-archive.json"
    assert "Judged under stake" in call("check", archive, status=1)
    call("simulate", "--rounds", 8, "--seed", 1)
    call("import", CASES, status=1)
    assert "is owed 3.00 EUR" in call("replay", "blackjack-paid-6-to-5", status=1)
    before = call("balances", "--json")
    call("rebuild")
    assert call("balances", "--json") == before
    assert json.loads(call("verify", "--json", status=1))["intact"]
    assert len(call("export").splitlines()) == 50
    call("export", "--output", "all.xlsx")
    assert "50 duplicates" in call("import", "all.xlsx", "--timezone", "Europe/Malta", status=1)
    call("evidence", "t1-3", "--output", "evidence.json")
    assert "Verdict: verified" in call("verify-evidence", "evidence.json", "--key", call("key"))
    migrate(cutcard, folder)
    browse(cutcard, folder)


def migrate(cutcard: Path, folder: Path) -> None:
    """Write to a released home's private store. Only that needs the migrations' files."""
    home = folder / "released"
    home.mkdir()
    for name in "journal.db", "private.db":
        (home / name).write_bytes(gzip.decompress((RELEASED_HOME / f"{name}.gz").read_bytes()))
    shutil.copyfile(RELEASED_HOME / "verifier.key", home / "verifier.key")
    (home / "signing.key").touch(mode=0o600)
    shutil.copyfile(RELEASED_HOME / "test-only-signing.key", home / "signing.key")
    user = cutcard, "--home", home, "user"
    before = run(*user, "list", "--json", folder=folder).splitlines()
    run(*user, "add", "newcomer", "--role", "viewer", folder=folder)
    assert set() < set(before) < set(run(*user, "list", "--json", folder=folder).splitlines())


def browse(cutcard: Path, folder: Path) -> None:
    command = [str(cutcard), "--home", "demo", "demo", "--port", "0"]
    with subprocess.Popen(command, cwd=folder, stdout=subprocess.PIPE, text=True) as demo:
        try:
            lines = (re.search(r"(http://[\d.:]+/)\S+", line) for line in demo.stdout or ())
            link = next(filter(None, lines))
            browser = build_opener(ProxyHandler({}), HTTPCookieProcessor())
            for address, shows in {
                link[0]: "blackjack_pays = 6:5",
                f"{link[1]}round?id=north-1": "Due beside paid",
                f"{link[1]}static/replay.js": "stepper",
                f"{link[1]}table?game=chips": "BLACKJACK PAYS 3 TO 2",
                f"{link[1]}api/swagger-ui.css": "swagger-ui",
            }.items():
                with browser.open(address, timeout=30) as response:
                    assert shows in response.read().decode(), address
        finally:
            demo.terminate()


def main() -> None:
    os.environ.pop("PYTHONDONTWRITEBYTECODE", None)
    with TemporaryDirectory() as name:
        work = Path(name)
        run("git", "clone", CHECKOUT, "source", folder=work)
        run(sys.executable, "-m", "build", "--outdir", "dist", "source", folder=work)
        (wheel,) = work.glob("dist/*.whl")
        env = work / "env"
        venv.create(env)
        from_wheel = install(str(wheel), env)
        use(env / "bin/cutcard", work)
        print("Installed from a wheel: the commands and the dashboard work.")
        run(*PIP, env, "uninstall", "--yes", "cutcard", folder=work)
        from_git = install(f"git+{CHECKOUT.as_uri()}", env)
        assert from_git == from_wheel, from_git.items() ^ from_wheel.items()
        assert "15 with a fault" in run(env / "bin/cutcard", "check", CASES, folder=work, status=1)
        print("Installed from a git URL: the files are those of the wheel, and the command runs.")


if __name__ == "__main__":
    main()
