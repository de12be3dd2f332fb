/* Demangling, clone suffixes and short names. */
#include "tests/unit/support/unit.h"

#include "lib/base/array.h"
#include "lib/symbols/names/names.h"

static void check_pairs(void (*convert)(struct buffer *, const char *),
                        const char *const pairs[][2], size_t count)
{
    for (size_t i = 0; i < count; i++) {
        AUTO_BUFFER struct buffer out = {0};
        buffer_add(&out, ">");
        convert(&out, pairs[i][0]);
        assert_string_equal(out.data + 1, pairs[i][1]);
    }
}

TEST(demangles_cxx_and_both_kinds_of_rust)
{
    static const char *const pairs[][2] = {
        {"main", "main"},
        {"i", "i"},
        {"_ZN3net6Socket4sendEPKcm", "net::Socket::send(char const*, unsigned long)"},
        {"_Z5twiceIiET_S0_", "int twice<int>(int)"},
        {"_ZN4core3fmt5write17h0123456789abcdefE", "core::fmt::write"},
        {"_RNvNtCs1234_7mycrate3net4send", "mycrate::net::send"},
        {"_Znot_mangled", "_Znot_mangled"},
    };
    check_pairs(name_demangle, pairs, LENGTH_OF(pairs));
}

TEST(leaves_a_name_that_explodes_mangled)
{
    AUTO_BUFFER struct buffer name = {0}, out = {0};
    buffer_add(&name, "_Z1f1pIiiE"); /* each parameter is a pair of the one before */
    for (const char *digit = "0123456789ABCDEFGHIJKLMNOPQRSTUVWXYZ"; *digit; digit++)
        buffer_printf(&name, "S_IS%c_S%c_E", *digit, *digit);
    name_demangle(&out, name.data);
    assert_string_equal(out.data, name.data);
}

TEST(survives_the_deepest_nesting)
{
    for (size_t depth = 1000; depth < 70000; depth *= 2) {
        AUTO_BUFFER struct buffer name = {0}, out = {0};
        buffer_add(&name, "_Z1f");
        buffer_repeat(&name, 'P', depth);
        buffer_add(&name, "i");
        name_demangle(&out, name.data);
        assert_in_range(out.size, 1000, NAME_MAX_SIZE);
    }
}

static void add_without_clone(struct buffer *out, const char *name)
{
    buffer_append(out, name, name_length_without_clone(name));
}

TEST(drops_clone_suffixes_and_no_others)
{
    static const char *const pairs[][2] = {
        {"f.isra.0", "f"},
        {"f.part.12.constprop.3.cold", "f"},
        {"f.cold.1", "f"},
        {"f.lto_priv.0", "f"},
        {"f.llvm.8812345678901234567", "f"},
        {"_ZL1fv.42", "_ZL1fv"},
        {"main.part", "main.part"},
        {"main.init.0", "main.init.0"},
        {"work._omp_fn.0", "work._omp_fn.0"},
        {".cold", ".cold"},
    };
    check_pairs(add_without_clone, pairs, LENGTH_OF(pairs));
}

TEST(shortens)
{
    static const char *const pairs[][2] = {
        {"plain", "plain"},
        {"[lib(1).so+0x10]", "[lib(1).so+0x10]"},
        {"helper (a.c)", "helper"},
        {"a::B<int, c<d> >::run(e<f>&) const &", "a::B::run"},
        {"std::pair<int, int> const* make<int>(int)", "make"},
        {"void (anonymous namespace)::go<1>()", "(anonymous namespace)::go"},
        {"decltype ({parm#1}+(1)) next<int>(int)", "next"},
        {"void (*pick<int>(int))(int)", "pick"},
        {"void f<((1)>(2))>()", "f"},
        {"Log::operator<<(double)", "Log::operator<<"},
        {"bool operator< <int>(A<int>, A<int>)", "operator<"},
        {"Bits operator&<4>(Bits, Bits)", "operator&"},
        {"Ptr<int>::operator->() const", "Ptr::operator->"},
        {"operator new[](unsigned long)", "operator new[]"},
        {"Id::operator unsigned long() const", "Id::operator unsigned long"},
        {"void call<&A::operator> >(int)", "call"},
        {"run(int)::{lambda(auto:1)#2}::operator()(int) const", "run::{lambda#2}::operator()"},
        {"name[abi:cxx11](int) [clone .avx2]", "name"},
        {"non-virtual thunk to A<int>::f()", "non-virtual thunk to A::f"},
        {"std::sort(int*, int*)@plt", "std::sort@plt"},
        {"<alloc::vec::Vec<T> as core::ops::Drop>::drop",
         "<alloc::vec::Vec as core::ops::Drop>::drop"},
        {"core::ptr::drop_in_place::<fn() -> u8>", "core::ptr::drop_in_place"},
        {"main.(*Server).Serve", "main.(*Server).Serve"},
    };
    check_pairs(name_shorten, pairs, LENGTH_OF(pairs));
}

TEST(shortening_any_text_gives_no_more_and_not_nothing)
{
    static const char *const parts[] = {"<", ">",        "(",      ")",     "[", "]",
                                        "{", "}",        " ",      "::",    "-", "*",
                                        "a", "operator", " const", "[abi:", "."};
    unsigned seed = 1;
    for (int round = 0; round < 20000; round++) {
        AUTO_BUFFER struct buffer name = {0}, out = {0};
        for (int count = 1 + rand_r(&seed) % 10; count; count--)
            buffer_add(&name, parts[(size_t)rand_r(&seed) % LENGTH_OF(parts)]);
        name_shorten(&out, name.data);
        assert_in_range(out.size, 1, name.size);
    }
}

TEST(patterns_match_either_form)
{
    assert_true(name_matches("A::f", "void A<int>::f<2>(char)"));
    assert_true(name_matches("*(char)", "void A<int>::f<2>(char)"));
    assert_true(name_matches("A::operator[]", "A::operator[](int)"));
    assert_true(name_matches("helper", "helper (a.c)"));
    assert_false(name_matches("f", "void A<int>::f<2>(char)"));
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(demangles_cxx_and_both_kinds_of_rust),
        cmocka_unit_test(leaves_a_name_that_explodes_mangled),
        cmocka_unit_test(survives_the_deepest_nesting),
        cmocka_unit_test(drops_clone_suffixes_and_no_others),
        cmocka_unit_test(shortens),
        cmocka_unit_test(shortening_any_text_gives_no_more_and_not_nothing),
        cmocka_unit_test(patterns_match_either_form),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
