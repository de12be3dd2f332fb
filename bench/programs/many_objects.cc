// An index of strings that is built and thrown away.
#include <map>
#include <string>
#include <vector>

#include "workload.h"

static long workload(long size)
{
    long entries = 0;
    for (long round = 0; round < size; round++) {
        std::map<std::string, std::vector<std::string>> index;
        for (long i = 0; i < 1000; i++) {
            std::string key = "a key too long to be kept inline " + std::to_string(i * 7919 % 300);
            index[key].push_back(key + " and its value");
        }
        entries += static_cast<long>(index.size());
    }
    return entries;
}
