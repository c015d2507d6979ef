"""From a log of records to a model, a cautious policy, and a measure of how sure they are."""

from mdpkit.estimation.bootstrap import Bootstrap
from mdpkit.estimation.fit import Fit, estimate

__all__ = ["Bootstrap", "Fit", "estimate"]
