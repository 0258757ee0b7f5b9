"""What import-linter's contracts cannot see: a cycle through a package's `__init__.py`."""

from graphlib import TopologicalSorter

import grimp


def test_the_files_can_be_ordered_so_that_each_imports_only_earlier_ones():
    graph = grimp.build_graph("amortilp", "amortilp_jobs", cache_dir=None)
    imports = {file: graph.find_modules_directly_imported_by(file) for file in graph.modules}
    order = list(TopologicalSorter(imports).static_order())
    assert order.index("amortilp.errors") < order.index("amortilp_jobs.cli")
