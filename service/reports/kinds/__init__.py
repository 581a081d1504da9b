"""The reports on offer. To add one, write a module here with a `REPORT`, and list it below."""

from service.reports.kinds import balances, disputes, findings, revenue, unsettled, verified

# In the order of the dashboard's tabs.
_REPORTS = [
    revenue.REPORT,
    balances.REPORT,
    findings.REPORT,
    unsettled.REPORT,
    disputes.REPORT,
    verified.REPORT,
]

KINDS = {report.name: report for report in _REPORTS}
