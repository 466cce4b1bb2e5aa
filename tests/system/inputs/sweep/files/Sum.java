class Sum {
    public static void main(String[] words) {
        long sum = 0;
        for (int n = 0; n < 500000; n++) sum += Integer.toString(n).length();
        System.gc();
        System.out.println(sum);
    }
}
