"""Every interpreter in a sandbox runs this as it starts, a script's workers included, because it is on PYTHONPATH.

It makes the folder above it the package `_ask`, without the folders above that, which the sandbox hides.
"""

import importlib
import os
import sys
import types

package = sys.modules["_ask"] = types.ModuleType("_ask")
package.__path__ = [os.path.dirname(os.path.dirname(__file__))]  # noqa: PTH120 - pathlib loads slowly
if sys.platform == "linux":
    importlib.import_module("_ask.workers").prepare()
