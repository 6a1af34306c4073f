// One method that is worth compiling.
public class Hot {
    static long spin(long count) {
        long sum = 0;
        for (long i = 0; i < count; i++)
            sum = sum * 31 + i;
        return sum;
    }

    public static void main(String[] arguments) {
        long total = 0;
        for (int i = 0; i < 30000; i++)
            total += spin(10000);
        System.out.println(total);
    }
}
