from .fleet import plan as plan
from .results import Plan as Plan
from .results import SeriesPlan as SeriesPlan
from .settings import PlanSettings as PlanSettings
