import io.trino.server.Server;

/** Starts the server that trino-main holds, which has no main class of its own. */
public final class Launcher {
    public static void main(String[] args) {
        new Server().start(Server.class.getPackage().getImplementationVersion());
    }
}
