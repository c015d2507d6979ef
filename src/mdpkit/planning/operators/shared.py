"""The operator of a table in which many rows share one distribution."""

from dataclasses import dataclass, field
from typing import Any

import numpy as np

from mdpkit.kernels.bellman import Shared
from mdpkit.kernels.table import Array
from mdpkit.models.sharing import Sharing
from mdpkit.planning.operators.stored import StoredRows


@dataclass(frozen=True, eq=False)
class SharedRows(StoredRows):
    """A backup takes each distinct expectation once."""

    sharing: Sharing = field(kw_only=True)

    @property
    def work(self) -> int:  # type: ignore[override]
        return 2 * len(self.table.rewards)

    def _rows(self, values: Array, policy: Array, rounding: float, memo: Any) -> tuple[Any, Any]:
        expected = np.empty(len(self.table.rewards))  # only the pages that get written take up memory
        expected[self.sharing.names] = StoredRows(self.sharing.distinct, 1.0).action_values(values)
        return Shared(self.table, self.discount, self.sharing.kinds, expected), None
