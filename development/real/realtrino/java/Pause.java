import io.trino.spi.Plugin;
import io.trino.spi.function.ScalarFunction;
import io.trino.spi.function.SqlType;
import java.util.Set;

/** Adds the SQL function pause(milliseconds), which makes a query long without using the processor. -Dpause.factor slows it. */
public final class Pause implements Plugin {
    @Override
    public Set<Class<?>> getFunctions() {
        return Set.of(Pause.class);
    }

    @ScalarFunction(value = "pause", deterministic = false)
    @SqlType("bigint")
    public static long pause(@SqlType("bigint") long milliseconds) throws InterruptedException {
        Thread.sleep(milliseconds * Long.getLong("pause.factor", 1));
        return milliseconds;
    }
}
