"""A progress bar that is told the share of the work that is done."""

from collections.abc import Callable, Iterator
from contextlib import AbstractContextManager, contextmanager, nullcontext

type Report = Callable[[float], None]

_SILENT: AbstractContextManager[Report] = nullcontext(lambda share: None)


def progress(verbose: bool, title: str, delay: float = 0) -> AbstractContextManager[Report]:
    """If `verbose`, the bar appears after `delay` seconds."""
    return _bar(title, delay) if verbose else _SILENT


@contextmanager
def _bar(title: str, delay: float) -> Iterator[Report]:
    from tqdm.auto import tqdm

    layout = "{l_bar}{bar}| {elapsed}<{remaining}"
    with tqdm(total=100, desc=title, delay=delay, bar_format=layout, miniters=0) as bar:

        def report(share: float) -> None:
            bar.update(int(100 * share) - bar.n if 100 * share > bar.n else 0)

        yield report
        report(1)
