import java.util.Random;

/** Keeps 32 MiB alive, so that collections take time, and makes garbage for SECONDS once ready. */
public class Garbage {
    public static void main(String[] args) {
        byte[][] kept = new byte[32 * 1024][];
        Random random = new Random(1);

        for (int i = 0; i < 4 * kept.length; i++)
            kept[i % kept.length] = new byte[1024];
        System.out.println("ready");

        long end = System.nanoTime() + (long) (Double.parseDouble(args[0]) * 1e9);
        while (System.nanoTime() < end)
            kept[random.nextInt(kept.length)] = new byte[1024];
    }
}
