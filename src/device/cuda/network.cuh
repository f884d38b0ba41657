/* A chain of dense layers: its buffers, and the order of the kernels in a pass and in a step.
 * Parameters are of type Real, and the products' operands of type T. Values lie as rows by units.
 */
#pragma once

#include "device/cuda/losses.cuh"
#include "device/cuda/rows.cuh"
#include "device/cuda/update.cuh"

template <class Real, class T> class Network final : public DeviceNetwork {
    static constexpr bool ROUNDS = !std::is_same_v<Real, T>;
    /* Enough blocks to fill any card several times, and few enough to add up their totals. */
    static constexpr int MOST_BLOCKS = 4096;
    /* Multiplications in a layer's product, and rows, from which cuBLAS's large tiles are faster.
     */
    static constexpr size_t SMALL_PRODUCT = 100'000'000, SMALL_HEIGHT = 2048;

    struct Layer : DeviceLayer {
        int stride;          /* of the three arrays */
        T *a, *kept, *delta; /* the last layer has only delta */
        Real *band_sums;     /* of a hidden layer's delta, on the way to its bias's gradient */
        size_t rounded, rounded_bias; /* offsets in the rounded copy */
        int weight_stride;
    };

    /* The rows of one step, among those that were gathered. */
    struct Batch {
        size_t slot, first;
        int height;
        Element element;
    };

    Gpu &gpu;
    DeviceModel model;
    bool small;
    Queue queue;
    std::vector<Layer> layers;
    Staged<T> staged = {};
    Real *z, *change = nullptr, *bend = nullptr;
    Real *real_ones;
    T *ones, *weighted_x = nullptr;
    __nv_bfloat16 *rounded = nullptr;
    bool rounded_is_of_x = false;
    Span *spans;
    int span_count = 0;
    DeviceTotals *parts;
    int parts_stride;

    DeviceRule rule = {};
    std::vector<DeviceBasis> bases;
    Real *gradient = nullptr, *on_host = nullptr, *joined = nullptr;
    cudaGraphExec_t graph = nullptr;
    bool is_warm = false; /* the libraries have set up for whole steps, as they cannot in a graph */

    static bool is_small(const DeviceModel &model) {
        bool small = std::is_same_v<T, float> && !model.sparse && model.step_rows &&
                     model.step_rows <= SMALL_HEIGHT;
        for (size_t i = 0; i < model.depth; i++)
            small &=
                model.layers[i].inputs * model.layers[i].units * model.step_rows <= SMALL_PRODUCT;
        return small;
    }

    /* Rows start on the 16 bytes that tensor cores need, and long ones on cache lines. */
    static int stride_for(size_t width) {
        size_t unit = width > 256 ? 64 : 8;
        return (int)(blocks_of(std::max<size_t>(width, 1), unit) * unit);
    }

    template <class C> void scale(const ScaleRows<Real, C> &rows) {
        queue.launch(scale_rows<Real, C>, blocks_of(rows.height * rows.width, BLOCK), BLOCK, rows);
    }

    template <class C> C *new_ones(size_t count) {
        C *values = new_array<C>(gpu, count);
        scale<C>({values, nullptr, nullptr, count, 1, 1});
        return values;
    }

    /* A column of ones follows the values, so that one product can serve weights and bias. */
    T *new_inputs(size_t height, size_t width) {
        int stride = stride_for(width + 1);
        T *values = new_array<T>(gpu, height * stride);
        scale<T>({values + width, nullptr, nullptr, height, 1, stride});
        return values;
    }

    size_t most_height() const {
        return std::max(model.pass_rows, model.step_rows);
    }

    void allocate_layers() {
        size_t height = most_height(), rounded_count = 0;
        for (size_t i = 0; i < model.depth; i++) {
            Layer layer = {model.layers[i]};
            layer.stride = stride_for(layer.units + 1);
            layer.delta = new_array<T>(gpu, height * layer.stride);
            if (i + 1 < model.depth) {
                layer.kept = layer.a = new_inputs(height, layer.units);
                if (!small && model.bias)
                    layer.band_sums =
                        new_array<Real>(gpu, (size_t)blocks_of(height, BAND_ROWS) * layer.stride);
                if (activation_keeps_input(model.activation))
                    layer.kept = new_array<T>(gpu, height * layer.stride);
            }
            layer.rounded = rounded_count;
            layer.weight_stride =
                ROUNDS ? stride_for(layer.inputs) : std::max(1, (int)layer.inputs);
            rounded_count += blocks_of(layer.units * layer.weight_stride, 128) * (size_t)128;
            layer.rounded_bias = rounded_count;
            rounded_count += blocks_of(layer.units, 128) * (size_t)128;
            layers.push_back(layer);
        }
        z = new_array<Real>(gpu, height * layers.back().stride);
        ones = new_ones<T>(height);
        real_ones = new_ones<Real>(blocks_of(height, BAND_ROWS));
        if (ROUNDS)
            rounded = new_array<__nv_bfloat16>(gpu, rounded_count);
    }

    void allocate_staging() {
        size_t height = std::max(model.pass_rows, model.steps * model.step_rows);
        staged.features = (int)layers[0].inputs;
        staged.stride = stride_for(layers[0].inputs + 1);
        staged.targets = (int)model.targets;
        if (model.sparse)
            staged.sparse = new_array<SparseRow>(gpu, height);
        else
            staged.x = new_inputs(height, layers[0].inputs);
        staged.y = new_array<double>(gpu, height * model.targets);
        staged.weight = new_array<double>(gpu, height);
        staged.steps = new_array<DeviceStep>(gpu, DEVICE_MOST_STEPS);
    }

    /* Each side that has a basis moves a layer's gradient to the other half of `joined`. */
    size_t rotated_offset(size_t i) const {
        return bases.empty() || !bases[i].vectors[0] == !bases[i].vectors[1] ? 0 : model.size;
    }

    std::vector<Span> list_spans() const {
        std::vector<Span> list;
        size_t length = (size_t)blocks_of(model.size, MOST_BLOCKS * BLOCK) * BLOCK;
        length = std::max<size_t>(length, SWEEP_EACH * BLOCK);
        for (size_t i = 0; i < layers.size(); i++) {
            const Layer &layer = layers[i];
            for (int is_bias = 0; is_bias <= model.bias; is_bias++) {
                size_t columns = is_bias ? 1 : layer.inputs, count = layer.units * columns;
                for (size_t first = 0; first < count; first += length)
                    list.push_back({is_bias ? layer.bias : layer.weight, (unsigned)first,
                                    (unsigned)std::min(count, first + length), (unsigned)columns,
                                    !is_bias, layer.weight + is_bias * layer.inputs,
                                    is_bias ? layer.rounded_bias : layer.rounded,
                                    (unsigned)(layer.inputs + model.bias),
                                    is_bias ? 1 : (unsigned)layer.weight_stride,
                                    rotated_offset(i)});
            }
        }
        return list;
    }

    void upload_spans() {
        std::vector<Span> list = list_spans();
        copy(&gpu, spans, list.data(), list.size() * sizeof(Span));
        wait(&gpu, nullptr);
    }

    void gather(const DeviceWork &work) {
        int lanes = lanes_for(std::max(model.sparse ? 1 : layers[0].inputs / 4, model.targets));
        dim3 grid(blocks_of(work.height * lanes, BLOCK), (unsigned)work.steps);
        queue.launch(gather_rows<Real, T>, grid, BLOCK, GatherRows<T>{work, staged, lanes});
    }

    Operand<T> inputs_of(const Batch &batch, size_t i, bool by_k) const {
        return i ? Operand<T>{layers[i - 1].a, layers[i - 1].stride, by_k}
                 : Operand<T>{staged.x + batch.first * staged.stride, staged.stride, by_k};
    }

    Operand<T> weights_of(const Real *params, size_t i, bool by_k) const {
        const void *at =
            ROUNDS ? (const void *)(rounded + layers[i].rounded) : params + layers[i].weight;
        return {(const T *)at, layers[i].weight_stride, by_k};
    }

    const Real *bias_of(const Real *params, size_t i) const {
        return model.bias ? params + layers[i].bias : nullptr;
    }

    template <class C>
    void sparse_product(const Batch &batch, const Real *params, C *dense, bool backwards) {
        const Layer &layer = layers[0];
        SparseProduct<Real, C> product = {staged.sparse + batch.first,
                                          batch.element,
                                          batch.height,
                                          (int)layer.inputs,
                                          (int)layer.units,
                                          layer.stride,
                                          (Real *)params + layer.weight,
                                          dense,
                                          backwards};
        queue.launch(multiply_sparse<Real, C>, blocks_of(batch.height * layer.units, BLOCK), BLOCK,
                     product);
    }

    /* A hidden layer is activated. The last one is left without its bias. */
    template <class C> void apply_layer(const Batch &batch, size_t i, const Real *params, C *out) {
        const Layer &layer = layers[i];
        Product<Real, T, C> product = {batch.height,
                                       (int)layer.units,
                                       (int)layer.inputs,
                                       inputs_of(batch, i, true),
                                       weights_of(params, i, true),
                                       out,
                                       layer.stride};
        if (i + 1 < layers.size()) {
            product.finish = FINISH_ACTIVATE;
            product.activation = model.activation;
            product.bias = bias_of(params, i);
            product.kept = (C *)layer.kept;
            product.rounded_bias = ROUNDS && model.bias ? rounded + layer.rounded_bias : nullptr;
        }
        if (i || !model.sparse)
            return multiply<Real, T, C>(queue, small, {product});
        sparse_product(batch, params, out, false);
        if constexpr (std::is_same_v<T, C>)
            if (product.finish == FINISH_ACTIVATE)
                finish(queue, product);
    }

    bool fuses_last_layer() const {
        return small && layers.back().units <= MOST_FUSED_OUTPUTS;
    }

    /* A small batch is spread thin, to use all of the card. */
    int loss_threads() const {
        return fuses_last_layer() ? 2 * WARP : BLOCK;
    }

    int loss_lanes() const {
        return fuses_last_layer() ? WARP : lanes_for(layers.back().units);
    }

    int loss_blocks(size_t height) const {
        return std::min(MOST_BLOCKS, blocks_of(height * loss_lanes(), loss_threads()));
    }

    void find_loss(const Batch &batch, const DevicePass &pass) {
        const Real *params = (const Real *)pass.params;
        size_t last = layers.size() - 1;
        const Layer &layer = layers[last];
        LossOfRows<Real, T> loss = {model.loss,
                                    batch.height,
                                    (int)layer.units,
                                    layer.stride,
                                    loss_lanes(),
                                    staged.steps + batch.slot,
                                    staged.y + batch.first * model.targets,
                                    staged.weight + batch.first,
                                    z,
                                    bias_of(params, last),
                                    pass.vector ? layer.delta : nullptr,
                                    parts + batch.slot * parts_stride};
        loss.exact = pass.exact;
        loss.bend = pass.matrix ? bend : nullptr;
        if (pass.direction) {
            apply_layer(batch, last, (const Real *)pass.direction, change);
            loss.change = change;
            loss.bias_change = bias_of((const Real *)pass.direction, last);
        }
        if (fuses_last_layer()) {
            Operand<T> input = inputs_of(batch, last, true);
            loss.weights = params + layer.weight;
            loss.inputs = (int)layer.inputs;
            loss.input = input.at;
            loss.input_stride = input.stride;
            loss.activation = model.activation;
            loss.input_kept = last ? layers[last - 1].kept : nullptr;
            loss.input_delta = last && pass.vector ? layers[last - 1].delta : nullptr;
        } else {
            apply_layer(batch, last, params, z);
        }
        queue.launch(find_losses<Real, T>, loss_blocks(batch.height), loss_threads(), loss);
    }

    /* From layer i's delta to that of the layer before it. */
    void pull_back(const Batch &batch, size_t i, const Real *params) {
        const Layer &layer = layers[i], &earlier = layers[i - 1];
        multiply<Real, T, T>(queue, small,
                             {{batch.height,
                               (int)layer.inputs,
                               (int)layer.units,
                               {layer.delta, layer.stride, true},
                               weights_of(params, i, false),
                               earlier.delta,
                               earlier.stride,
                               FINISH_SLOPE,
                               model.activation,
                               nullptr,
                               earlier.kept,
                               nullptr,
                               nullptr,
                               earlier.band_sums}});
    }

    void find_gradients(const Batch &batch, const DevicePass &pass) {
        Real *sums = (Real *)pass.vector;
        Finish how = pass.first ? FINISH_STORE : FINISH_ADD;
        std::vector<Product<Real, T, Real>> products;
        for (size_t i = 0; i < layers.size(); i++) {
            const Layer &layer = layers[i];
            int units = (int)layer.units, inputs = (int)layer.inputs;
            Operand<T> delta = {layer.delta, layer.stride, false};
            if (i || !model.sparse) {
                products.push_back({units, inputs + (small && model.bias), batch.height, delta,
                                    inputs_of(batch, i, false), sums + layer.weight,
                                    std::max(1, inputs), how});
                products.back().last_column = small && model.bias ? sums + layer.bias : nullptr;
            } else {
                size_t bytes = pass.first ? layer.units * layer.inputs * sizeof(Real) : 0;
                TRY(gpu, cudaMemsetAsync(sums + layer.weight, 0, bytes, gpu.stream));
                sparse_product(batch, sums, layer.delta, true);
            }
            int bands = blocks_of(batch.height, BAND_ROWS);
            if (layer.band_sums)
                multiply_large<Real, Real, Real>(queue, {1,
                                                         units,
                                                         bands,
                                                         {real_ones, bands, true},
                                                         {layer.band_sums, layer.stride, false},
                                                         sums + layer.bias,
                                                         units,
                                                         how});
            else if (!small && model.bias)
                products.push_back({1,
                                    units,
                                    batch.height,
                                    {ones, batch.height, true},
                                    delta,
                                    sums + layer.bias,
                                    units,
                                    how});
        }
        multiply(queue, small, products);
    }

    /* [X 1]^T diag(bend) [X 1], whose order is that of the parameters. */
    void find_curvature(const Batch &batch, const DevicePass &pass) {
        int size = (int)model.size;
        scale<T>({weighted_x, staged.x, bend, (size_t)batch.height, size, staged.stride});
        multiply<Real, T, Real>(queue, false,
                                {{size,
                                  size,
                                  batch.height,
                                  inputs_of(batch, 0, false),
                                  {weighted_x, staged.stride, false},
                                  (Real *)pass.matrix,
                                  size,
                                  pass.first ? FINISH_STORE : FINISH_ADD}});
    }

    void differentiate(const Batch &batch, const DevicePass &pass) {
        const Real *params = (const Real *)pass.params;
        for (size_t i = 0; i + 1 < layers.size(); i++)
            apply_layer(batch, i, params, layers[i].a);
        find_loss(batch, pass);
        if (!pass.vector)
            return;
        for (int i = (int)layers.size() - 1 - fuses_last_layer(); i > 0; i--)
            pull_back(batch, i, params);
        find_gradients(batch, pass);
    }

    void sweep(Trip trip, size_t slot, const UpdateArrays &arrays) {
        Sweep<Real> sweep = {trip,
                             spans,
                             staged.steps + slot,
                             arrays,
                             gradient,
                             (const Real *)rule.l2,
                             rule.clip,
                             joined,
                             rounded,
                             parts + slot * parts_stride};
        queue.launch(sweep_parameters<Real>, span_count, BLOCK, sweep);
    }

    void round_weights(const void *params) {
        if (ROUNDS)
            sweep(TRIP_ROUND, 0, {(void *)params});
    }

    void reduce_gradient() {
        size_t bytes = model.size * sizeof(Real);
#ifdef SCREE_HAVE_NCCL
        if (gpu.group)
            TRY(gpu, ncclAllReduce(gradient, gradient, model.size,
                                   sizeof(Real) == 8 ? ncclDouble : ncclFloat, ncclSum, gpu.group,
                                   gpu.stream));
#endif
        if (!rule.reduce)
            return;
        copy(&gpu, on_host, gradient, bytes);
        wait(&gpu, nullptr);
        rule.reduce(rule.context, on_host, model.size, model.real);
        copy(&gpu, gradient, on_host, bytes);
    }

    /* Q G and then G P^T, or Q^T G and then G P to go `back`: see optim/methods/soap.c. */
    void rotate(bool back) {
        for (int side = 0; side < 2; side++) {
            std::vector<Product<Real, Real, Real>> products;
            for (size_t i = 0; i < layers.size(); i++) {
                const Real *vectors = (const Real *)bases[i].vectors[side];
                int m = (int)layers[i].units, n = (int)(layers[i].inputs + model.bias);
                bool upper = (back && rotated_offset(i)) != (side && bases[i].vectors[0]);
                Real *from = joined + layers[i].weight + (upper ? model.size : 0);
                Real *to = joined + layers[i].weight + (upper ? 0 : model.size);
                if (vectors && side == 0)
                    products.push_back({m, n, m, {vectors, m, !back}, {from, n, false}, to, n});
                else if (vectors)
                    products.push_back({m, n, n, {from, n, true}, {vectors, n, !back}, to, n});
            }
            multiply(queue, small, products);
        }
    }

    /* Adds G G^T and G^T G to the moments. */
    void observe() {
        std::vector<Product<Real, Real, Real>> products;
        for (size_t i = 0; i < layers.size(); i++)
            for (int side = 0; side < 2; side++) {
                int sizes[2] = {(int)layers[i].units, (int)(layers[i].inputs + model.bias)},
                    size = sizes[side];
                Operand<Real> g = {joined + rotated_offset(i) + layers[i].weight, sizes[1],
                                   side == 0};
                if (bases[i].moments[side])
                    products.push_back({size, size, sizes[1 - side], g, g,
                                        (Real *)bases[i].moments[side], size, FINISH_ADD});
            }
        multiply(queue, small, products);
    }

    void update(size_t slot) {
        if (rule.clip > 0)
            sweep(TRIP_MEASURE, slot, rule.arrays);
        if (bases.empty())
            return sweep(TRIP_UPDATE, slot, rule.arrays);
        sweep(TRIP_JOIN, slot, rule.arrays);
        rotate(false);
        observe();
        sweep(TRIP_ROTATED, slot, rule.arrays);
        rotate(true);
        sweep(TRIP_MOVE, slot, rule.arrays);
    }

    void launch_steps(const DeviceWork &work) {
        for (size_t slot = 0; slot < work.steps; slot++) {
            differentiate({slot, slot * work.height, (int)work.height, work.rows.element},
                          {rule.arrays.x, gradient, true});
            reduce_gradient();
            update(slot);
        }
    }

    /* All that varies from step to step is read from `staged`, so one graph serves the whole run.
     */
    void capture_steps(const DeviceWork &work) {
        cudaGraph_t captured = nullptr;
        if (gpu.failed())
            return;
        gpu.check(cudaStreamBeginCapture(gpu.stream, cudaStreamCaptureModeThreadLocal));
        launch_steps(work);
        gpu.check(cudaStreamEndCapture(gpu.stream, &captured));
        TRY(gpu, cudaGraphInstantiate(&graph, captured, 0));
        if (captured)
            cudaGraphDestroy(captured);
    }

    void forget_graph() {
        if (graph)
            cudaGraphExecDestroy(graph);
        graph = nullptr;
    }

    void report(const DeviceWork &work, int update_blocks) {
        Report report = {parts, parts_stride, loss_blocks(work.height), update_blocks, work.totals};
        queue.launch(report_totals, (unsigned)work.steps, BLOCK, report);
    }

  public:
    Network(Gpu &gpu, const DeviceModel &model)
        : gpu(gpu), model(model), small(is_small(model)), queue{gpu, false} {
        allocate_layers();
        allocate_staging();
        span_count = (int)list_spans().size();
        spans = new_array<Span>(gpu, span_count);
        upload_spans();
        parts_stride = std::max(span_count, loss_blocks(most_height()));
        parts = new_array<DeviceTotals>(gpu, std::max<size_t>(model.steps, 1) * parts_stride);
        if (!small)
            start_blas(gpu);
    }

    ~Network() override {
        forget_graph();
    }

    void pass(const DeviceWork &work, const DevicePass &pass) override {
        if (pass.direction && !change)
            change = new_array<Real>(gpu, most_height() * layers.back().stride);
        if (pass.matrix && !bend) {
            bend = new_array<Real>(gpu, most_height());
            weighted_x = new_array<T>(gpu, most_height() * staged.stride);
        }
        if (pass.first)
            round_weights(pass.params);
        rounded_is_of_x = false;
        Batch batch = {0, 0, (int)work.height, work.rows.element};
        gather(work);
        differentiate(batch, pass);
        if (pass.matrix)
            find_curvature(batch, pass);
        report(work, 0);
    }

    void set_rule(const DeviceRule &given) override {
        rule = given;
        forget_graph();
        if (!gradient)
            gradient = new_array<Real>(gpu, model.size);
        if (rule.reduce && !on_host)
            on_host = (Real *)allocate(&gpu, model.size * sizeof(Real), true);
        if (rule.bases && !joined)
            joined = new_array<Real>(gpu, 2 * model.size);
        bases.assign(rule.bases, rule.bases + (rule.bases ? model.depth : 0));
        upload_spans();
    }

    void steps(const DeviceWork &work, bool repeats, bool reloaded) override {
        if (reloaded || !rounded_is_of_x)
            round_weights(rule.arrays.x);
        rounded_is_of_x = true;
        gather(work);
        /* Only among kernels of this module, which all know to wait. */
        queue.overlaps = small && gpu.can_overlap && !rule.reduce && !gpu.has_group();
        if (repeats && is_warm && !rule.reduce) {
            if (!graph)
                capture_steps(work);
            TRY(gpu, cudaGraphLaunch(graph, gpu.stream));
        } else {
            launch_steps(work);
        }
        is_warm |= repeats;
        queue.overlaps = false;
        report(work, span_count);
    }
};
