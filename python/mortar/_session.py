"""Mortar's own session class."""

from collections.abc import Mapping, Sequence
from typing import Any, Unpack

from . import _options, _paths
from ._background import in_background
from ._errors import Error
from ._info import Frame
from ._run import Model, Runner


class Reloadable(Model):
    """Pickles as its recipe: the model's path or bytes, and the options."""

    def __reduce__(self) -> tuple[Any, ...]:
        return _reload, (type(self), self._source, self._settings), vars(self)


def _reload(kind: type[Model], source: str | bytes, settings: _options.Settings) -> Model:
    session = kind.__new__(kind)
    session._load_or_defer(source, settings)
    return session


class Session(Runner, Reloadable):
    """A loaded model. Any number of threads may run it at once.

    `model` is a path, a URL, `hf://owner/repo[@revision]/file`, or the model's bytes. The usual
    options are `providers`, `fallback`, `threads` and `verify`; docs/python.md has them all.
    """

    def __init__(self, model: _paths.StrPath | bytes, **options: Unpack[_options.Options]) -> None:
        self._load(_paths.model_source(model), _options.resolve(options))

    async def run_async(
        self,
        inputs: Mapping[str, Any] | Frame,
        outputs: Sequence[str] | None = None,
        *,
        timeout: float | None = None,
        release_memory: bool = False,
    ) -> dict[str, Any]:
        """`run` on a thread of the event loop's executor. Cancelling the task stops the run."""
        return await in_background(
            lambda stop: self.run(
                inputs, outputs, timeout=timeout, stop=stop, release_memory=release_memory
            )
        )

    def __repr__(self) -> str:
        try:
            providers = ", ".join(self.report.providers)
        except Error as error:
            return f"<mortar.Session, not loaded: {error}>"
        inputs, outputs = (
            ", ".join(f"{info.name}: {info.type}" for info in values)
            for values in (self.inputs, self.outputs)
        )
        return f"<mortar.Session ({inputs}) -> ({outputs}) on {providers}>"
