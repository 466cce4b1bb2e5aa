import java.nio.ByteBuffer;
import java.util.stream.Collectors;
import java.util.stream.IntStream;

public class Workers {
    // The JVM finds a null reference, and a full stack, by SIGSEGV.
    static int lengthOf(String text) {
        try {
            return text.length();
        } catch (NullPointerException absent) {
            return -1;
        }
    }

    static int overflow(int depth) {
        return overflow(depth + 1) + 1;
    }

    public static void main(String[] arguments) throws Exception {
        System.out.println(IntStream.range(0, 3000000).parallel().boxed().collect(
            Collectors.groupingBy(i -> lengthOf(i % 9999 == 0 ? null : "" + i), Collectors.counting())));
        System.out.println(ByteBuffer.allocateDirect(1 << 24).putInt(8, 42).getInt(8));
        try {
            overflow(0);
        } catch (StackOverflowError expected) {
            System.out.println("overflowed");
        }
        System.out.println(new ProcessBuilder("true").start().waitFor());
    }
}
