"""Loading these takes longer than a small fit, so a server does it once and forks for each job.

It only imports: neither CUDA nor OpenMP may start before a fork.
"""

import gc
from importlib import import_module

gc.disable()  # imports leave next to no garbage, and the search for it costs seconds
for _name in ("icer_worker.child", "icer_worker.work"):
    import_module(_name)
gc.freeze()  # or a child's first collection would copy the pages that it shares
gc.enable()
