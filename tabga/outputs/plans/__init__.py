"""The variables whose values are a plan that people carry out: each has tables of its own, and a chart."""

from typing import TypeAlias

from tabga.outputs.plans.routes import RoutePlan
from tabga.outputs.plans.schedules import SchedulePlan

__all__ = ["Plan", "RoutePlan", "SchedulePlan"]

Plan: TypeAlias = RoutePlan | SchedulePlan
