"""The answer as pictures, for the report and the workbook. Importing this brings in matplotlib."""

from collections.abc import Iterator

from tabga.history.reader import History
from tabga.outputs.charts.canvas import Chart
from tabga.outputs.charts.gantt import gantt_chart
from tabga.outputs.charts.locations import locations
from tabga.outputs.charts.route_map import route_map
from tabga.outputs.findings import Findings
from tabga.outputs.plans import RoutePlan


def answer_charts(history: History, found: Findings) -> Iterator[Chart]:
    for plan in found.plans.values():
        yield route_map(plan, locations(history, found.run, plan)) if isinstance(plan, RoutePlan) else gantt_chart(plan)
