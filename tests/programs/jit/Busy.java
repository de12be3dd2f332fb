// Keeps a JVM busy with virtual calls, collections and allocation for some seconds.
import java.util.ArrayList;
import java.util.HashMap;
import java.util.List;
import java.util.Map;

public class Busy {
    static long hotLoop(int count) {
        Map<String, List<Integer>> groups = new HashMap<>();
        for (int i = 0; i < count; i++)
            groups.computeIfAbsent("key" + i % 997, key -> new ArrayList<>()).add(i * 7919 % 10007);
        long sum = 0;
        for (List<Integer> group : groups.values())
            sum += group.stream().sorted().mapToLong(Integer::longValue).filter(n -> n % 3 > 0).sum();
        return sum;
    }

    public static void main(String[] arguments) {
        long end = System.nanoTime() + (long) (Double.parseDouble(arguments[0]) * 1e9), sum = 0;
        while (System.nanoTime() < end)
            sum += hotLoop(20000);
        System.out.println(sum);
    }
}
