define i32 @main() {
  %sum = add i32 3, -3
  ret i32 %sum
}
