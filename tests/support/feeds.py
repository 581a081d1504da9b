"""Write the files that the feed checks compare, and read the checks."""

from tests.support.sheets import HEADER, at, saved, statement

TOTALS_HEADER = "start,end,currency,rounds,staked,paid"
MARCH_1 = "2026-03-01T00:00:00Z,2026-03-02T00:00:00Z"


def totals(*rows, extra=""):
    return saved("\n".join([TOTALS_HEADER + extra, *rows]) + "\n")


def line(number, cards="KH QD", table="t1", currency="EUR"):
    """A sheet's row for round r-NUMBER at that minute: a stake of 10 that is paid 20."""
    return (
        f"r-{number},{at(number)},{table},five-box,{currency},TS 8H,1,p,10,{cards},stand,10,20,,,,"
    )


def total_line(stake, paid, label="Total", currency=""):
    return f"{label},,,,{currency},,,,,,,{stake},{paid},,,,"


def sheet(*lines, name=None):
    """A number stands for its `line`."""
    rows = [line(each) if isinstance(each, int) else each for each in lines]
    return saved("\n".join([HEADER, *rows]) + "\n", name)


def with_balances(*rows, extra=""):
    """A row is `ID TYPE AMOUNT MINUTE BALANCE`, then the extra cells."""
    cells = (row.split() for row in rows)
    return statement(
        *(" ".join([id_, type_, amount, "r", "p", *rest]) for id_, type_, amount, *rest in cells),
        extra=",balance" + extra,
    )


def checks(cutcard, name):
    """The rows of one check. The exit status must follow from all of them."""
    result = cutcard("feeds", "--json")
    failing = [row for row in result.lines if row["state"] not in ("agrees", "accepted")]
    assert result.status == bool(failing), result.err
    return [row for row in result.lines if row["check"] == name]


def state(cutcard, name):
    return " ".join(row["state"] for row in checks(cutcard, name))


def problems(cutcard, name, *keys):
    found = [problem for row in checks(cutcard, name) for problem in row["problems"]]
    return [tuple(problem[key] for key in keys) for problem in found] if keys else found
