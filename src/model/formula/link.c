/* With the variance V of a row whose mean is m, the loss's slope by m is (m - y) / V and its Fisher
 * information 1 / V (McCullagh and Nelder, Generalized Linear Models, 1989, section 2.5). */
#include "model/formula/link.h"

#include "kernel/vector_math.h"

#include <float.h>
#include <math.h>

enum { MOST_FACTORS = 64 }; /* bounds the recursion */

/* What rounding may leave of a mean that is 0 or 1, as in 1 + erf(u). */
static const double EDGE = 4 * DBL_EPSILON;

/* factor * exp(exponent), where the factor is the same in all rows. */
typedef struct {
    NodeId factor, exponent;
} Exponential;

static Exponential join(Graph *graph, Operation operation, Exponential a, Exponential b) {
    return (Exponential){graph_binary(graph, operation, a.factor, b.factor),
                         graph_binary(graph, operation == OP_MULTIPLY ? OP_ADD : OP_SUBTRACT,
                                      a.exponent, b.exponent)};
}

static bool as_exponential(Graph *graph, NodeId id, int *factors, Exponential *form) {
    Node node = graph->nodes[id];
    if (node.operation == OP_EXP) {
        *form = (Exponential){NODE_ONE, node.a};
    } else if (!(node.varies & VARIES_BY_ROW)) {
        *form = (Exponential){id, NODE_ZERO};
    } else if (node.operation == OP_POWER && graph->nodes[node.a].constant > 0) {
        *form =
            (Exponential){NODE_ONE, graph_scale(graph, log(graph->nodes[node.a].constant), node.b)};
    } else {
        Exponential a, b;
        if ((node.operation != OP_MULTIPLY && node.operation != OP_DIVIDE) ||
            ++*factors > MOST_FACTORS || !as_exponential(graph, node.a, factors, &a) ||
            !as_exponential(graph, node.b, factors, &b))
            return false;
        *form = join(graph, node.operation, a, b);
    }
    return true;
}

/* log(above / below) */
static bool log_ratio(Graph *graph, NodeId above, NodeId below, NodeId *z) {
    Exponential a, b;
    if (!as_exponential(graph, above, &(int){0}, &a) ||
        !as_exponential(graph, below, &(int){0}, &b))
        return false;
    Exponential ratio = join(graph, OP_DIVIDE, a, b);
    *z = graph_binary(graph, OP_ADD, ratio.exponent, graph_unary(graph, OP_LOG, ratio.factor));
    return true;
}

bool link_cancel(Graph *graph, LossKind kind, NodeId mean, NodeId *z) {
    *z = mean;
    if (kind != LOSS_LOGISTIC)
        return kind != LOSS_POISSON || log_ratio(graph, mean, NODE_ONE, z);
    /* The odds of a / (a + b) are a / b, and those of its complement are b / a. */
    Node node = graph->nodes[mean];
    bool complement = node.operation == OP_SUBTRACT && node.a == NODE_ONE;
    node = complement ? graph->nodes[node.b] : node;
    if (node.operation != OP_DIVIDE)
        return false;
    Node sum = graph->nodes[node.b];
    if (sum.operation != OP_ADD || (sum.a != node.a && sum.b != node.a))
        return false;
    NodeId rest = sum.a == node.a ? sum.b : sum.a;
    return complement ? log_ratio(graph, rest, node.a, z) : log_ratio(graph, node.a, rest, z);
}

/* A mean at the edge of its range suits a target that is there too. It then moves just inside,
 * where z and the information are finite. */
static double inner_mean(LossKind kind, LossRows rows, size_t row) {
    double mean = rows.z[row], edge = kind == LOSS_LOGISTIC && mean > 0.5;
    if (!(fabs(mean - edge) < EDGE))
        return mean;
    if (rows.y && rows.y[row] == edge)
        return fabs(edge - EDGE);
    return fmin(fmax(mean, 0), 1);
}

void link_apply(LossKind kind, LossRows rows, double *z) {
    for (size_t row = 0; row < rows.count; row++) {
        double mean = inner_mean(kind, rows, row);
        z[row] = kind == LOSS_LOGISTIC ? mean / (1 - mean) : mean;
    }
    vector_math()->log(rows.count, z, z);
}

double link_loss_rows(const Loss *loss, LossRows rows, double *z, double *slope, double *bend,
                      bool exact) {
    bool counts = loss->kind == LOSS_POISSON;
    for (size_t row = 0; slope && row < rows.count; row++) {
        double weight = rows.weight ? rows.weight[row] : 1, y = rows.y[row];
        double mean = inner_mean(loss->kind, rows, row), rest = counts ? 1 : 1 - mean;
        double information =
            !exact ? 1 / (mean * rest) : y / mean / mean + (counts ? 0 : (1 - y) / rest / rest);
        slope[row] = weight == 0 ? 0 : weight * (mean - y) / (mean * rest);
        if (bend)
            bend[row] = weight == 0 ? 0 : weight * information;
    }
    link_apply(loss->kind, rows, z);
    rows.z = z;
    return loss_rows(loss, rows, NULL, NULL, false);
}
