// C++ names for symspecs and --no-demangle.
#include "burn.h"

namespace books
{
struct Ledger {
    long total;
    void add(int amount);
    void add(double amount);
};

DISTINCT void Ledger::add(int amount)
{
    total += amount;
}

DISTINCT void Ledger::add(double amount)
{
    add(static_cast<int>(amount));
}
} // namespace books

int main()
{
    books::Ledger ledger = {0};
    ledger.add(1);
    ledger.add(2.0);
    return ledger.total == 3 ? 0 : 1;
}
