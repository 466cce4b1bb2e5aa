// Loses one block in an inlined method, below a template. The test reads the marked lines.
namespace shop {
struct Basket {
    __attribute__((always_inline)) void fill() {
        items = new int[10]; // allocates
    }
    int *volatile items;
};

template <typename Holder> __attribute__((noinline)) void visit(Holder &holder) {
    holder.fill(); // inlines
    holder.items = nullptr;
}
} // namespace shop

int main() {
    shop::Basket basket;
    shop::visit(basket); // calls
    return 0;
}
