# Orders points from coarse to fine, and finds each one's nearest predecessors.
#
# The points come in the order of a k-d tree, so halving their range again and again gives compact
# boxes. Node 1 is the root, and the children of node i are 2 i and 2 i + 1.
# Uses team and arrays.

cdef enum:
    LEAF_POINTS = 32
    SEARCH_ROWS = 256


cdef struct Tree:
    const real* points
    const real* columns  # their transpose, with room for a leaf after it
    idx count
    idx ndim
    int depth
    idx leaves  # 2**depth
    real* bounds  # the lower and upper corner of each node
    real* gaps  # each point's squared distance to the chosen points; -1 once chosen
    const real* precisions  # of the points' values
    real* widest  # each node's largest gap
    real* best  # each node's largest gap times precision
    idx* ranks  # each point's place in the order
    idx* earliest  # each node's lowest rank


cdef inline Span leaf_points(const Tree* tree, idx node) noexcept nogil:
    node -= tree.leaves
    return Span(node * tree.count >> tree.depth, (node + 1) * tree.count >> tree.depth)


cdef inline void leaf_distances(
    const Tree* tree, Span leaf, const real* x, real* out,
) noexcept nogil:
    """From `x` to each point of a leaf. `out` has room for LEAF_POINTS."""
    cdef vec totals[LEAF_POINTS]
    cdef vec gap
    cdef idx axis
    cdef int v
    for v in range(LEAF_POINTS // LANES):
        totals[v] = splat(0)
    for axis in range(tree.ndim):
        for v in range(LEAF_POINTS // LANES):
            gap = load(tree.columns + axis * tree.count + leaf.start + v * LANES) - x[axis]
            totals[v] += gap * gap
    for v in range(LEAF_POINTS // LANES):
        store(out + v * LANES, totals[v])


cdef inline real distance_to_node(const Tree* tree, idx node, const real* x) noexcept nogil:
    cdef const real* low = tree.bounds + 2 * node * tree.ndim
    cdef real total = 0, gap
    cdef idx axis
    for axis in range(tree.ndim):
        gap = x[axis] - min(max(x[axis], low[axis]), low[tree.ndim + axis])
        total += gap * gap
    return total


cdef void bound_nodes(Tree* tree) noexcept nogil:
    cdef idx ndim = tree.ndim, node, axis, i
    cdef real low, high
    cdef Span span
    for node in range(2 * tree.leaves - 1, 0, -1):
        tree.widest[node] = tree.best[node] = INFINITY
        for axis in range(ndim):
            low, high = INFINITY, -INFINITY
            if node >= tree.leaves:
                span = leaf_points(tree, node)
                for i in range(span.start, span.stop):
                    low = min(low, tree.points[i * ndim + axis])
                    high = max(high, tree.points[i * ndim + axis])
            else:
                for i in range(2 * node, 2 * node + 2):
                    low = min(low, tree.bounds[2 * i * ndim + axis])
                    high = max(high, tree.bounds[(2 * i + 1) * ndim + axis])
            tree.bounds[2 * node * ndim + axis] = low
            tree.bounds[(2 * node + 1) * ndim + axis] = high


cdef void narrow_gaps(Tree* tree, idx node, const real* x) noexcept nogil:
    """Update the gaps under a node for the newly chosen point `x`."""
    cdef real distances[LEAF_POINTS]
    cdef real widest = -1, best = -INFINITY
    cdef Span span
    cdef idx i
    if node >= tree.leaves:
        span = leaf_points(tree, node)
        leaf_distances(tree, span, x, distances)
        for i in range(span.start, span.stop):
            tree.gaps[i] = min(tree.gaps[i], distances[i - span.start])
            widest, best = max(widest, tree.gaps[i]), max(best, tree.gaps[i] * tree.precisions[i])
    else:
        for i in range(2 * node, 2 * node + 2):
            if distance_to_node(tree, i, x) <= tree.widest[i]:
                narrow_gaps(tree, i, x)
            widest, best = max(widest, tree.widest[i]), max(best, tree.best[i])
    tree.widest[node], tree.best[node] = widest, best


cdef idx farthest_point(const Tree* tree) noexcept nogil:
    cdef idx node = 1, best, i
    while node < tree.leaves:
        node = 2 * node + (tree.best[2 * node + 1] > tree.best[2 * node])
    cdef Span span = leaf_points(tree, node)
    best = span.start
    for i in range(span.start, span.stop):
        if tree.gaps[i] * tree.precisions[i] > tree.gaps[best] * tree.precisions[best]:
            best = i
    return best


cdef int rank_points(Tree* tree) except -1:
    """The maximin order: always the point farthest from all those before it.

    Squared distances are weighted by precision, so that a point with much more smoothing than
    others comes after them, and doesn't take their place as a neighbour.
    """
    cdef idx rank, i, node
    cdef Span span
    for i in range(tree.count):
        tree.gaps[i] = INFINITY
    for rank in range(tree.count):
        i = farthest_point(tree)
        tree.gaps[i], tree.ranks[i] = -1, rank
        narrow_gaps(tree, 1, tree.points + i * tree.ndim)
        PyErr_CheckSignals()
    for node in range(2 * tree.leaves - 1, 0, -1):
        if node < tree.leaves:
            tree.earliest[node] = min(tree.earliest[2 * node], tree.earliest[2 * node + 1])
            continue
        span, tree.earliest[node] = leaf_points(tree, node), tree.count
        for i in range(span.start, span.stop):
            tree.earliest[node] = min(tree.earliest[node], tree.ranks[i])
    return 0


cdef struct Nearest:
    const real* x
    idx rank
    idx wanted
    idx found
    real bound  # no point this far away is wanted
    real* distances  # of the candidates, in no order
    idx* indices


cdef void keep_nearest(Nearest* nearest) noexcept nogil:
    """Drop all but the wanted number of candidates, by Hoare's quickselect."""
    cdef real* distances = nearest.distances
    cdef idx* indices = nearest.indices
    cdef idx low = 0, high = nearest.found - 1, last = nearest.wanted - 1, i, split
    cdef real pivot, distance
    while low < high:
        i = (low + high) // 2
        distances[i], distances[high] = distances[high], distances[i]
        indices[i], indices[high] = indices[high], indices[i]
        pivot, split = distances[high], low
        # Always swapping avoids a branch that cannot be predicted. The pivot moves last.
        for i in range(low, high + 1):
            distance = distances[i]
            distances[i], distances[split] = distances[split], distance
            indices[i], indices[split] = indices[split], indices[i]
            split += distance < pivot
        if split <= last:
            low = split + 1
        if split >= last:
            high = split - 1
    nearest.found, nearest.bound = nearest.wanted, distances[last]


cdef void search_node(const Tree* tree, idx node, Nearest* nearest) noexcept nogil:
    cdef real distances[LEAF_POINTS]
    cdef idx rank = nearest.rank, found = nearest.found, i, at
    cdef real bound = nearest.bound
    cdef Span span
    if node < tree.leaves:
        for i in range(2):
            distances[i] = INFINITY
            if tree.earliest[2 * node + i] < rank:
                distances[i] = distance_to_node(tree, 2 * node + i, nearest.x)
        at = distances[1] < distances[0]
        for i in range(2):
            if distances[at ^ i] < nearest.bound:
                search_node(tree, 2 * node + (at ^ i), nearest)
        return
    span = leaf_points(tree, node)
    leaf_distances(tree, span, nearest.x, distances)
    for i in range(span.start, span.stop):
        nearest.distances[found], nearest.indices[found] = distances[i - span.start], i
        found += (tree.ranks[i] < rank) & (distances[i - span.start] < bound)
    nearest.found = found
    if nearest.found >= (2 if nearest.bound < INFINITY else 1) * nearest.wanted:
        keep_nearest(nearest)


cdef struct Search:
    Tree tree
    idx wanted
    int32_t* out
    idx pitch
    real* room
    idx room_size
    Span slab


cdef void search_task(void* raw, Team team) noexcept nogil:
    cdef const Search* job = <Search*>raw
    cdef const Tree* tree = &job.tree
    cdef Nearest nearest
    cdef idx piece, row, i
    cdef Span rows
    nearest.wanted, nearest.distances = job.wanted, job.room + team.member * job.room_size
    nearest.indices = <idx*>(nearest.distances + 2 * job.wanted + LEAF_POINTS)
    while claim(team, job.slab, &piece):
        rows = piece_of(Span(0, tree.count), piece, SEARCH_ROWS)
        for row in range(rows.start, rows.stop):
            nearest.x, nearest.rank = tree.points + row * tree.ndim, tree.ranks[row]
            nearest.found, nearest.bound = 0, INFINITY
            search_node(tree, 1, &nearest)
            if nearest.found > job.wanted:
                keep_nearest(&nearest)
            job.out[row * job.pitch] = row
            for i in range(nearest.found):
                job.out[row * job.pitch + 1 + i] = nearest.indices[i]


def earlier_neighbors(
    cnp.ndarray points not None, cnp.ndarray precisions not None, idx wanted, idx spare,
):
    """A row for each point: itself, its `wanted` nearest predecessors, and `spare` more places.

    Unused places hold -1.
    """
    cdef Search job
    cdef Tree* tree = &job.tree
    cdef idx count = length_of(points, 0), ndim = length_of(points, 1), leaves = 1
    tree.depth = 0
    while leaves * LEAF_POINTS < count:
        leaves, tree.depth = 2 * leaves, tree.depth + 1
    cdef cnp.ndarray columns = np.append(points.T, np.zeros(LEAF_POINTS))
    tree.columns = real_data(columns)
    cdef Scratch nodes = allocate(1, 2 * count + leaves * (4 * ndim + 6) + 6 * LANES)
    cdef real* room = nodes.data
    tree.points, tree.count, tree.ndim, tree.leaves = real_data(points), count, ndim, leaves
    tree.bounds = carve(&room, 4 * leaves * ndim)
    tree.gaps = carve(&room, count)
    tree.widest = carve(&room, 2 * leaves)
    tree.best, tree.precisions = carve(&room, 2 * leaves), sized_data(precisions, count)
    tree.ranks = <idx*>carve(&room, count)
    tree.earliest = <idx*>carve(&room, 2 * leaves)
    bound_nodes(tree)
    rank_points(tree)

    job.wanted, job.pitch = wanted, 1 + wanted + spare
    members = np.full((count, job.pitch), -1, np.int32)
    job.out = <int32_t*>integer_data(members, sizeof(int32_t), count * job.pitch)
    # A search visits a few leaves in a few dimensions, and nearly all of them in many.
    cdef double work = SEARCH_ROWS * 4.0 * ndim * min(count, wanted << min(ndim + 2, 30))
    cdef idx pieces = ceil_div(count, SEARCH_ROWS)
    cdef int threads = threads_for(pieces * work, pieces)
    cdef Scratch scratch = allocate(threads, 2 * (2 * wanted + LEAF_POINTS))
    job.room, job.room_size = scratch.data, scratch.part_size
    run_pieces(search_task, &job, &job.slab, pieces, work, threads)
    return members
