class Sum { static int Of(int a, int b) { return a + b; } }
