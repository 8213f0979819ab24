import java.util.stream.IntStream;

/** Something for javac.ini to compile. */
public class Primes {
    static boolean isPrime(int number) {
        return IntStream.rangeClosed(2, (int) Math.sqrt(number)).noneMatch(d -> number % d == 0);
    }

    public static void main(String[] args) {
        System.out.println(IntStream.range(2, 1_000_000).filter(Primes::isPrime).count());
    }
}
