import java.util.Random;

/** Makes garbage for SECONDS, and keeps 32 MiB of it alive, so that collections take time. */
public class Garbage {
    public static void main(String[] args) {
        long end = System.nanoTime() + (long) (Double.parseDouble(args[0]) * 1e9);
        byte[][] kept = new byte[32 * 1024][];
        Random random = new Random(1);

        System.out.println("ready");
        for (int i = 0; i < kept.length || System.nanoTime() < end; i++)
            kept[i < kept.length ? i : random.nextInt(kept.length)] = new byte[1024];
    }
}
