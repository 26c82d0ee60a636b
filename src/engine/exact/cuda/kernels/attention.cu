// Attention, with the sums of cpu/attention.rs. A block takes up to TILE rows of queries that share
// a key head, and goes through their keys TILE at a time.

// Each row is split among LANES threads, and each thread has so many of a tile's keys.
constexpr int SPAN = TILE / LANES;
// A thread's part of a head, which is padded with zeros.
constexpr int OWN_QUADS = (HEAD_DIM + 4 * LANES - 1) / (4 * LANES);

// The spare quads spread a column over the memory's banks. attention.rs knows the size.
struct Shared {
    Quad queries[TILE][OWN_QUADS * LANES + 1];
    Quad keys_or_values[TILE][OWN_QUADS * LANES + 1];
    Quad numerators[TILE][TILE / 4 + 1];
};

// As in attention.rs.
struct Task {
    unsigned first_query, first_slot, first_position, first_row, row_count;
};

struct Attention {
    const Float* queries;
    const Task* tasks;
    // For each position of each sequence, where its keys in the first layer are.
    const Float* const* slots;
    // From there to this layer's keys, and to its values.
    size_t keys_offset, values_offset;
    size_t heads_per_kv_head;
    size_t window;
    double score_divisor;
    // Zero for none.
    double score_cap;
    // The CPU knows the highest score before it sums. A draft saves that look at the keys.
    size_t finds_maxima_first;
};

extern "C" __global__ void store_keys_and_values(const Float* __restrict__ keys,
                                                 const Float* __restrict__ values, size_t width,
                                                 Float* const* slots, size_t keys_offset,
                                                 size_t values_offset) {
    Float* __restrict__ slot = slots[blockIdx.x];
#pragma unroll 4
    for (int at = threadIdx.x; at < width; at += THREADS) {
        Float key = keys[blockIdx.x * width + at];
        Float value = values[blockIdx.x * width + at];
        slot[keys_offset + at] = key;
        slot[values_offset + at] = value;
    }
}

__device__ inline Quad quad_of_head(const Float* head, int quad) {
    if (HEAD_DIM % 4 == 0) return quad < HEAD_DIM / 4 ? ((const Quad*)head)[quad] : Quad{};
    Quad values = {};
#pragma unroll
    for (int at = 0; at < 4; at++) {
        if (quad * 4 + at < HEAD_DIM) values.at[at] = head[quad * 4 + at];
    }
    return values;
}

// One thread's part of a task: ROWS rows, and of those every LANES-th key and quad of the output.
template <int ROWS>
struct Attender {
    const Attention& attention;
    Task task;
    Shared& shared;
    int lane = threadIdx.x % LANES;
    int team = threadIdx.x / LANES;
    // A warp with no rows only helps to fetch.
    bool has_rows = threadIdx.x / warpSize * (warpSize / LANES) * ROWS < task.row_count;
    int key_count = position_of(task.row_count - 1) + 1;
    int first_seen_key = max(0, position_of(0) + 1 - int(attention.window)) / TILE * TILE;
    Quad fetched[SPAN][OWN_QUADS];

    __device__ int position_of(int row) const {
        return task.first_position + (task.first_row + row) / unsigned(attention.heads_per_kv_head);
    }

    // Where a row's head starts, in the queries and in the output.
    __device__ size_t offset_of(int row) const {
        unsigned group = attention.heads_per_kv_head;
        size_t query = task.first_query + (task.first_row + row) / group;
        size_t head = blockIdx.x * group + (task.first_row + row) % group;
        return (query * gridDim.x * group + head) * HEAD_DIM;
    }

    __device__ void share_scaled_queries() {
        Float scale = 1 / Float(attention.score_divisor);
#pragma unroll
        for (int row = 0; row < ROWS; row++) {
            int source = min(team * ROWS + row, task.row_count - 1);
#pragma unroll
            for (int own = 0; own < OWN_QUADS; own++) {
                Quad query = quad_of_head(attention.queries + offset_of(source), own * LANES + lane);
                for (Float& value : query.at) value *= scale;
                shared.queries[team * ROWS + row][own * LANES + lane] = query;
            }
        }
    }

    // Starts to fetch a tile of keys or values.
    __device__ void fetch(size_t offset, int first_key) {
#pragma unroll
        for (int turn = 0; turn < SPAN; turn++) {
            int key = min(first_key + turn * LANES + team, key_count - 1);
            const Float* head = attention.slots[task.first_slot + key] + offset + blockIdx.x * HEAD_DIM;
#pragma unroll
            for (int own = 0; own < OWN_QUADS; own++) {
                fetched[turn][own] = quad_of_head(head, own * LANES + lane);
            }
        }
    }

    __device__ void share_fetched() {
        __syncthreads();
#pragma unroll
        for (int turn = 0; turn < SPAN; turn++) {
#pragma unroll
            for (int own = 0; own < OWN_QUADS; own++) {
                shared.keys_or_values[turn * LANES + team][own * LANES + lane] = fetched[turn][own];
            }
        }
        __syncthreads();
    }

    // For the keys that are shared. A hidden one gets minus infinity.
    __device__ void score(Float (&scores)[ROWS][SPAN], int first_key) const {
#pragma unroll 4
        for (int quad = 0; quad < (HEAD_DIM + 3) / 4; quad++) {
#pragma unroll
            for (int turn = 0; turn < SPAN; turn++) {
                Quad key = shared.keys_or_values[turn * LANES + lane][quad];
#pragma unroll
                for (int row = 0; row < ROWS; row++) {
                    Quad query = shared.queries[team * ROWS + row][quad];
#pragma unroll
                    for (int at = 0; at < 4; at++) {
                        scores[row][turn] = fma(query.at[at], key.at[at], scores[row][turn]);
                    }
                }
            }
        }
        Float cap = attention.score_cap;
#pragma unroll
        for (int row = 0; row < ROWS; row++) {
            int position = position_of(team * ROWS + row);
#pragma unroll
            for (int turn = 0; turn < SPAN; turn++) {
                int distance = position - (first_key + turn * LANES + lane);
                bool is_hidden = distance < 0 || distance >= int(attention.window);
                if (cap != 0) scores[row][turn] = soft_cap(scores[row][turn], cap);
                if (is_hidden) scores[row][turn] = -__int_as_float(0x7f800000);
            }
        }
    }

    __device__ static Float raised(Float maximum, const Float (&scores)[SPAN]) {
#pragma unroll
        for (Float score : scores) maximum = fmax(maximum, score);
        return maximum_of_lanes(maximum);
    }

    __device__ void find_maxima(Float (&maxima)[ROWS]) {
        fetch(attention.keys_offset, first_seen_key);
        for (int first_key = first_seen_key; first_key < key_count; first_key += TILE) {
            share_fetched();
            fetch(attention.keys_offset, first_key + TILE);
            if (!has_rows) continue;
            Float scores[ROWS][SPAN] = {};
            score(scores, first_key);
#pragma unroll
            for (int row = 0; row < ROWS; row++) maxima[row] = raised(maxima[row], scores[row]);
        }
    }

    // Adds the values that are shared, each times its numerator.
    __device__ void mix(Quad (&sums)[ROWS][OWN_QUADS], int first_key) const {
        int quad_count = min(TILE, key_count - first_key + 3) / 4;
#pragma unroll 2
        for (int quad = 0; quad < quad_count; quad++) {
#pragma unroll
            for (int at = 0; at < 4; at++) {
#pragma unroll
                for (int own = 0; own < OWN_QUADS; own++) {
                    Quad values = shared.keys_or_values[quad * 4 + at][own * LANES + lane];
#pragma unroll
                    for (int row = 0; row < ROWS; row++) {
                        Quad numerators = shared.numerators[team * ROWS + row][quad];
                        multiply_add(sums[row][own], numerators.at[at], values);
                    }
                }
            }
        }
    }

    __device__ void write(Output output, int row, const Quad (&sums)[OWN_QUADS], Float total) const {
        Float reciprocal = 1 / sum_of_lanes(total);
        if (row >= task.row_count) return;
#pragma unroll
        for (int own = 0; own < OWN_QUADS; own++) {
            int first_dim = (own * LANES + lane) * 4;
            size_t index = offset_of(row) + first_dim;
            Quad values = sums[own];
            for (Float& value : values.at) value *= reciprocal;
            if (HEAD_DIM % 4 == 0) {
                if (first_dim < HEAD_DIM) output.put(index / 4, values);
            } else {
#pragma unroll
                for (int at = 0; at < 4; at++) {
                    if (first_dim + at < HEAD_DIM) output.put(index + at, values.at[at]);
                }
            }
        }
    }

    __device__ void run(Output output) {
        Float maxima[ROWS];
        for (Float& maximum : maxima) maximum = -3e38f;
        share_scaled_queries();
        if (attention.finds_maxima_first) find_maxima(maxima);

        Float totals[ROWS] = {};
        Quad sums[ROWS][OWN_QUADS] = {};
        fetch(attention.keys_offset, first_seen_key);
        for (int first_key = first_seen_key; first_key < key_count; first_key += TILE) {
            share_fetched();
            fetch(attention.values_offset, first_key);
            if (has_rows) {
                Float scores[ROWS][SPAN] = {};
                score(scores, first_key);
#pragma unroll
                for (int row = 0; row < ROWS; row++) {
                    // Exactly one, if the maximum was known.
                    Float maximum = raised(maxima[row], scores[row]);
                    Float shrinkage = exponential(maxima[row] - maximum);
                    maxima[row] = maximum;
                    totals[row] *= shrinkage;
                    for (Quad& quad : sums[row]) {
                        for (Float& sum : quad.at) sum *= shrinkage;
                    }
#pragma unroll
                    for (int turn = 0; turn < SPAN; turn++) {
                        Float numerator = exponential(scores[row][turn] - maximum);
                        totals[row] += numerator;
                        ((Float*)shared.numerators[team * ROWS + row])[turn * LANES + lane] = numerator;
                    }
                }
            }
            share_fetched();
            fetch(attention.keys_offset, first_key + TILE);
            if (has_rows) mix(sums, first_key);
        }
        if (!has_rows) return;
#pragma unroll
        for (int row = 0; row < ROWS; row++) write(output, team * ROWS + row, sums[row], totals[row]);
    }
};

// The grid is by key heads and tasks.
extern "C" __global__ __launch_bounds__(THREADS, BLOCKS_AT_ONCE) void attend(Attention attention, Output output) {
    extern __shared__ Quad shared[];
    Task task = attention.tasks[blockIdx.y];
    if (task.row_count <= THREADS / LANES) {
        Attender<1>{attention, task, *(Shared*)shared}.run(output);
    } else {
        Attender<SPAN>{attention, task, *(Shared*)shared}.run(output);
    }
}
