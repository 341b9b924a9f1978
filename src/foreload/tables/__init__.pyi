from .drift import check_rows as check_rows
from .learning import learn as learn
from .model import TableModel as TableModel
from .saving import load as load
from .settings import LearnSettings as LearnSettings
