"""Install the last commit outside the checkout, from a wheel and from a git URL, and use it."""

import json
import re
import subprocess
import sys
import venv
from pathlib import Path
from tempfile import TemporaryDirectory
from urllib.request import HTTPCookieProcessor, ProxyHandler, build_opener

CHECKOUT = Path(__file__).resolve().parent.parent
CASES = CHECKOUT / "tests" / "cases" / "rounds.jsonl"


def run(*command: object, folder: Path, status: int = 0) -> str:
    done = subprocess.run(list(map(str, command)), cwd=folder, capture_output=True, text=True)
    if done.returncode != status:
        sys.exit(f"{command} exited with {done.returncode}:\n{done.stdout}{done.stderr}")
    return done.stdout


def use(requirement: str, env: Path, folder: Path) -> None:
    pip, cutcard = env / "bin/pip", env / "bin/cutcard"
    folder.mkdir()
    run(pip, "uninstall", "--yes", "cutcard", folder=folder)
    run(pip, "install", "--constraint", CHECKOUT / "constraints.txt", requirement, folder=folder)

    def call(*arguments: object, status: int = 0) -> str:
        return run(cutcard, "--home", "home", *arguments, folder=folder, status=status)

    assert "smallest bet is 20" in call("rules", "chips")
    assert "15 with a fault" in call("check", CASES, status=1)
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
    browse(cutcard, folder)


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
    with TemporaryDirectory() as name:
        work = Path(name)
        run("git", "clone", CHECKOUT, "source", folder=work)
        run(sys.executable, "-m", "build", "--outdir", "dist", "source", folder=work)
        (wheel,) = work.glob("dist/*.whl")
        venv.create(work / "env", with_pip=True)
        for how, requirement in ("wheel", str(wheel)), ("git", f"git+{CHECKOUT.as_uri()}"):
            use(requirement, work / "env", work / how)
            print(f"Installed from {how}: the commands and the dashboard work.")


if __name__ == "__main__":
    main()
