// Loses a block from a lambda inside a template's member.
namespace shop {
template <typename Item> struct Shelf {
    __attribute__((noinline)) static void stock(int count) {
        auto fetch = [count]() __attribute__((noinline)) {
            *static_cast<volatile Item *>(new Item[count]) = 1; // line: new
        };
        fetch();
        __asm__ volatile("");
    }
};
} // namespace shop

int main(int argc, char **) {
    shop::Shelf<long>::stock(argc + 4);
    return 0;
}
