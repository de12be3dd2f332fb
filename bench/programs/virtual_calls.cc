/* Evaluates an expression tree, in which every step is a virtual call. */
#include <memory>

#include "workload.h"

struct Node {
    virtual ~Node() = default;
    virtual unsigned value(unsigned input) const = 0;
};

extern "C" DISTINCT unsigned leaf(unsigned input)
{
    return input * 2654435761U;
}

struct Input : Node {
    DISTINCT unsigned value(unsigned input) const override
    {
        return leaf(input) + 1;
    }
};

template <int kind> class Operation : public Node
{
    std::unique_ptr<Node> left, right;

  public:
    Operation(Node *first, Node *second) : left(first), right(second)
    {
    }

    DISTINCT unsigned value(unsigned input) const override
    {
        unsigned a = left->value(input), b = right->value(input + kind);
        return kind == 0 ? a + b : kind == 1 ? a ^ b : a * (b | 1);
    }
};

enum { DEPTH = 8 };

static Node *grow(int depth, unsigned &seed)
{
    if (depth == 0)
        return new Input;
    Node *left = grow(depth - 1, seed), *right = grow(depth - 1, seed);
    seed = seed * 1103515245U + 12345U;
    switch ((seed >> 16) % 3) {
    case 0:
        return new Operation<0>(left, right);
    case 1:
        return new Operation<1>(left, right);
    default:
        return new Operation<2>(left, right);
    }
}

static long workload(long size)
{
    unsigned seed = 1;
    std::unique_ptr<Node> tree(grow(DEPTH, seed));
    for (long i = 0; i < size; i++)
        KEEP(tree->value(i));
    return size << DEPTH;
}
