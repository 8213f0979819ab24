import java.lang.management.ManagementFactory;
import java.lang.management.ThreadMXBean;
import java.util.Random;

/** Usage: ThreeToOne MILLISECONDS. Three parts of that CPU time in heavy(), one in light(). */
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
        ThreadMXBean clock = ManagementFactory.getThreadMXBean();
        long end = clock.getCurrentThreadCpuTime() + Long.parseLong(arguments[0]) * 1_000_000;
        Random random = new Random();
        System.out.println("ready");
        while (clock.getCurrentThreadCpuTime() < end) {
            int steps = 500_000 + random.nextInt(500_000);
            heavy(steps);
            light(steps);
        }
    }
}
