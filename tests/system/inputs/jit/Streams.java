import java.util.ArrayList;
import java.util.List;
import java.util.zip.Inflater;

// Holds native memory, from methods that are first interpreted and later compiled.
public class Streams {
    static List<Inflater> open = new ArrayList<>();

    static void handle() {
        open.add(new Inflater());
    }

    public static void main(String[] words) {
        for (int round = 0; round < 600; round++) {
            handle();
        }
    }
}
