import java.util.concurrent.CompletableFuture;
import org.apache.rocketmq.broker.BrokerStartup;
import org.apache.rocketmq.namesrv.NamesrvStartup;
import org.apache.rocketmq.proxy.ProxyStartup;
import org.elasticmq.rest.sqs.SQSRestServerBuilder;

/** ElasticMQ, and RocketMQ's name server, broker and proxy, in one JVM. It ends when its standard input does. */
public class Servers {
  public static void main(String[] args) throws Exception {
    new Thread(Servers::haltAtEndOfInput).start();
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

  private static void haltAtEndOfInput() {
    try {
      System.in.read();
    } catch (java.io.IOException ignored) {
      // The tests are gone either way.
    }
    Runtime.getRuntime().halt(0);
  }
}
