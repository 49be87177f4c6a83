from stepsmith.api import dataset, evaluate, grade, reward, sample
from stepsmith.errors import UserError

__all__ = ["UserError", "dataset", "evaluate", "grade", "reward", "sample"]
