"""Submit jobs to a Paddock broker, and read what came of them. Start with `Client`."""

from ._client import Batch, Client
from ._errors import (
    BudgetError,
    ConflictError,
    Fault,
    ForbiddenError,
    InvalidError,
    LimitError,
    NotFoundError,
    PaddockError,
    UnauthenticatedError,
    UnavailableError,
)
from ._files import OutputFile
from ._spec import Changes, Checkpointing, Concurrency, JobSpec, Limits, Retry, RouteRequest, new_id
from ._views import (
    Checkpoint,
    Job,
    LogPiece,
    Progress,
    ReplayVerdict,
    RouteResponse,
    Spending,
    State,
    Summary,
    Usage,
)

__all__ = [
    "Batch",
    "BudgetError",
    "Changes",
    "Checkpoint",
    "Checkpointing",
    "Client",
    "Concurrency",
    "ConflictError",
    "Fault",
    "ForbiddenError",
    "InvalidError",
    "Job",
    "JobSpec",
    "LimitError",
    "Limits",
    "LogPiece",
    "NotFoundError",
    "OutputFile",
    "PaddockError",
    "Progress",
    "ReplayVerdict",
    "Retry",
    "RouteRequest",
    "RouteResponse",
    "Spending",
    "State",
    "Summary",
    "UnauthenticatedError",
    "UnavailableError",
    "Usage",
    "new_id",
]
