// Spends its time under names that are far wider than a terminal.
#include <algorithm>
#include <map>
#include <string>
#include <unordered_map>
#include <vector>

#include "burn.h"

namespace warehouse::inventory
{

template <typename Key, typename Value> class Catalog
{
  public:
    DISTINCT void restock(const std::map<Key, std::vector<Value>> &, double seconds)
    {
        burn(seconds);
    }
};

template <typename Table> DISTINCT static size_t shuffle(Table &table)
{
    std::vector<std::pair<std::string, std::vector<std::string>>> rows(table.begin(), table.end());
    std::stable_sort(rows.begin(), rows.end(), [](auto &a, auto &b) { return a.first > b.first; });
    return rows.size();
}

} // namespace warehouse::inventory

int main()
{
    using namespace warehouse::inventory;
    Catalog<std::string, std::string>().restock({}, 0.3);
    Catalog<long, std::wstring>().restock({}, 0.1);

    std::unordered_map<std::string, std::vector<std::string>> table;
    for (int i = 0; i < 2000; i++)
        table["a key too long to be stored inline " + std::to_string(i)].assign(2, "value");
    size_t rows = 0;
    FOR_CPU_SECONDS (0.3)
        rows += shuffle(table);
    return rows == 0;
}
