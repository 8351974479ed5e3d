"""Judge a DataFrame with an LLM, then find out whether to trust the judge."""

import lazy_loader

from judgekit import accessor as accessor  # registers `df.judge`
from judgekit import dask as dask  # registers `ddf.judge` once Dask is imported

__version__ = "0.2.0.dev0"

# The public names are listed in `__init__.pyi`, and each is imported on first use.
__getattr__, __dir__, __all__ = lazy_loader.attach_stub(__name__, __file__)
