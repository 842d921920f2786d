import java.io.BufferedReader;
import java.io.InputStreamReader;
import java.nio.charset.StandardCharsets;
import java.sql.Connection;
import java.sql.DriverManager;
import java.sql.PreparedStatement;
import java.sql.ResultSet;
import java.util.List;
import java.util.Properties;

/** Runs jobs with Trino's JDBC driver. clients.go describes the arguments and the lines read and written. */
public final class Client {
    public static void main(String[] args) {
        Properties login = new Properties();
        if (!args[0].isEmpty()) {
            login.setProperty("SSL", "true");
            login.setProperty("SSLTrustStorePath", args[0]);
            login.setProperty("password", System.getenv("TRINO_PASSWORD"));
        }
        new BufferedReader(new InputStreamReader(System.in, StandardCharsets.UTF_8)).lines()
                .forEach(line -> new Thread(() -> answer(List.of(line.split("\t")), login)).start());
    }

    private static void answer(List<String> job, Properties shared) {
        Properties login = new Properties();
        login.putAll(shared);
        login.setProperty("user", job.get(2));
        String result;
        try {
            result = "rows\t" + run(job.get(1), login, Long.parseLong(job.get(4)), Long.parseLong(job.get(5)), job.subList(6, job.size()));
        } catch (Exception e) {
            result = "error\t" + (e.getMessage() + " " + e.getCause()).replaceAll("\\s+", " ");
        }
        System.out.println(job.get(0) + "\t" + result);
    }

    private static ResultSet execute(Connection connection, String sql) throws Exception {
        if (!sql.contains("?")) {
            return connection.createStatement().executeQuery(sql);
        }
        PreparedStatement statement = connection.prepareStatement(sql);
        statement.setLong(1, 1);
        return statement.executeQuery();
    }

    private static int run(String url, Properties login, long rowPause, long statementPause, List<String> statements) throws Exception {
        boolean transaction = statements.size() > 1;
        int rows = 0;
        try (Connection connection = DriverManager.getConnection(url.replaceFirst("^https?", "jdbc:trino"), login)) {
            connection.setAutoCommit(!transaction);
            for (String sql : statements) {
                try (ResultSet result = execute(connection, sql)) {
                    while (result.next()) {
                        if (++rows % 1000 == 0) {
                            Thread.sleep(rowPause);
                        }
                    }
                }
                Thread.sleep(statementPause);
            }
            if (transaction) {
                connection.commit();
            }
        }
        return rows;
    }
}
