import java.util.Random;

/** Usage: ThreeToOne MILLISECONDS. Three parts in heavy(), one in light(), until the time is up. */
public class ThreeToOne {
    static long sink = 1;

    static void heavy(int steps) {
        long value = sink;
        for (int i = 0; i < 3 * steps; i++) value = (value ^ value >>> 7) * 31;
        sink = value;
    }

    static void light(int steps) {
        long value = sink;
        for (int i = 0; i < steps; i++) value = (value ^ value >>> 7) * 31;
        sink = value;
    }

    public static void main(String[] arguments) {
        long end = System.nanoTime() + Long.parseLong(arguments[0]) * 1_000_000;
        Random random = new Random();
        System.out.println("ready");
        while (System.nanoTime() < end) {
            int steps = 500_000 + random.nextInt(500_000);
            heavy(steps);
            light(steps);
        }
    }
}
