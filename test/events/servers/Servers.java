import java.io.IOException;
import java.net.InetSocketAddress;
import java.net.StandardProtocolFamily;
import java.net.StandardSocketOptions;
import java.net.UnixDomainSocketAddress;
import java.nio.ByteBuffer;
import java.nio.channels.ServerSocketChannel;
import java.nio.channels.SocketChannel;
import java.util.concurrent.CompletableFuture;
import org.apache.rocketmq.broker.BrokerStartup;
import org.apache.rocketmq.namesrv.NamesrvStartup;
import org.apache.rocketmq.proxy.ProxyStartup;
import org.elasticmq.rest.sqs.SQSRestServerBuilder;

/** ElasticMQ, and RocketMQ's name server, broker and proxy, in one JVM. It ends when its standard input does. */
public class Servers {
  public static void main(String[] args) throws Exception {
    new Thread(Servers::haltAtEndOfInput).start();
    for (var port : args) expose(Integer.parseInt(port));
    var sqs = CompletableFuture.runAsync(() ->
        SQSRestServerBuilder.withInterface("127.0.0.1").withPort(Integer.parseInt(args[0])).start().waitUntilStarted());
    var names = NamesrvStartup.main0(new String[] {"-c", "namesrv.conf"});
    var broker = BrokerStartup.start(BrokerStartup.createBrokerController(new String[] {"-c", "broker.conf"}));
    // A broker that has not reached the name server at its start would try again only after ten seconds.
    while (names.getRouteInfoManager().getAllTopicList().getTopicList().isEmpty()) {
      broker.registerBrokerAll(true, false, true);
      Thread.sleep(100);
    }
    sqs.join();
    ProxyStartup.main(new String[] {"-pc", "proxy.json", "-pm", "cluster"});
  }

  /** The Unix socket PORT.sock is the way into this network namespace. */
  private static void expose(int port) throws IOException {
    var server = ServerSocketChannel.open(StandardProtocolFamily.UNIX);
    server.bind(UnixDomainSocketAddress.of(port + ".sock"), 1024);
    new Thread(() -> {
      while (true) {
        try {
          var near = server.accept();
          var far = SocketChannel.open(new InetSocketAddress("127.0.0.1", port));
          far.setOption(StandardSocketOptions.TCP_NODELAY, true);
          new Thread(() -> copy(near, far)).start();
          new Thread(() -> copy(far, near)).start();
        } catch (IOException error) {
          error.printStackTrace();
        }
      }
    }).start();
  }

  private static void copy(SocketChannel from, SocketChannel to) {
    try (from; to) {
      for (var buffer = ByteBuffer.allocate(65536); from.read(buffer) >= 0; buffer.clear()) to.write(buffer.flip());
    } catch (IOException ignored) {
      // One side has hung up, and the other is told by the close.
    }
  }

  private static void haltAtEndOfInput() {
    try {
      System.in.read();
    } catch (IOException ignored) {
      // The tests are gone either way.
    }
    Runtime.getRuntime().halt(0);
  }
}
