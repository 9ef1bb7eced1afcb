"""A table's task, whose encoding is a tape's, a saved network's, or else fitted anew."""

from pathlib import Path
from typing import Any

import attrs

from ...kernel.errors import SettingError
from ...kernel.formats.network_json import SavedNetwork
from ...kernel.formats.table_encoding import Encoding, FileForm
from ...kernel.task import as_json
from ...replay.format.notes import Start
from ..saved.load import NetworkSource, read_saved_network
from .dataset import Fitted, load_dataset
from .request import Request
from .task import TableTask


def table_task(
    path: Path,
    data: bytes,
    sha256: str,
    request: Request,
    goal: float | None,
    recorded: Start | None,
    start_from: NetworkSource | SavedNetwork | None,
) -> TableTask:
    """A network computes what it did only under the scaling and categories that it evolved with."""
    fitted = None
    if recorded and recorded.task.sha256 == sha256 and _is_same_request(request, recorded):
        fitted = _fitted(recorded.facts.context, True)
    elif start_from is not None and not recorded:
        fitted = _fitted(read_saved_network(start_from).context, False)
    dataset = load_dataset(path, data, request, fitted)
    context = as_json({"table": dataset.encoding, "file": dataset.form})
    if recorded:
        if context["table"] != recorded.facts.context.get("table"):
            raise SettingError(
                f"{path}, as read and split, is not the table that the tape was made with"
            )
        # The same table may have been saved anew, and the run's networks keep the first form.
        context = {k: v for k, v in recorded.facts.context.items() if k in context}
    return TableTask(path.name, dataset, goal, context)


def _is_same_request(request: Request, recorded: Start) -> bool:
    known = attrs.fields_dict(Request)
    options = {k: v for k, v in recorded.task_options.items() if k in known}
    return bool(as_json(request.as_options()) == as_json(options))


def _fitted(context: dict[str, Any], is_of_this_file: bool) -> Fitted | None:
    if "table" not in context:
        return None
    return Fitted(Encoding.of(context), FileForm.of(context), is_of_this_file)
