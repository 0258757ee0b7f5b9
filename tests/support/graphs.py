"""Trees and tours by their plain definitions. Shares no code with the product."""


def is_tree(arcs, n_nodes, single_root=False):
    """Node 0 is the root."""
    head_of = {dependent: head for head, dependent in arcs}
    if len(arcs) != n_nodes - 1 or set(head_of) != set(range(1, n_nodes)):
        return False
    nodes = list(head_of)
    for _ in range(n_nodes):
        nodes = [head_of.get(node, 0) for node in nodes]
    return not any(nodes) and (not single_root or list(head_of.values()).count(0) == 1)


def is_tour(edges, n_cities, directed=False):
    left, visited = list(edges), [0]
    while onward := [edge for edge in left if visited[-1] in edge[: 1 if directed else 2]]:
        left.remove(onward[0])
        visited.append(sum(onward[0]) - visited[-1])
    return not left and visited[-1] == 0 and sorted(visited[1:]) == list(range(n_cities))
