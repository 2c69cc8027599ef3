import com.fasterxml.jackson.databind.JsonNode;
import java.util.Arrays;
import java.util.Comparator;
import java.util.regex.Pattern;
import org.openapitools.client.ApiClient;

public class Calls {
    public static void main(String[] args) throws Exception {
        var client = new ApiClient();
        client.updateBaseUri(args[0]);
        var mapper = client.getObjectMapper();
        for (JsonNode call : mapper.readTree(System.in)) {
            var api = Class.forName("org.openapitools.client.api." + call.get("api").asText() + "Api");
            var name = Pattern.compile("_(.)").matcher(call.get("operation").asText())
                .replaceAll(letter -> letter.group(1).toUpperCase());
            var method = Arrays.stream(api.getMethods())
                .filter(each -> each.getName().equals(name))
                .min(Comparator.comparingInt(each -> each.getParameterCount()))
                .orElseThrow();
            var arguments = Arrays.stream(method.getParameters()).map(parameter -> {
                var isBody = parameter.getType().getSimpleName().equals(call.get("model").asText());
                var value = isBody ? call.get("body") : call.get("parameters").get(parameter.getName());
                return mapper.convertValue(value, parameter.getType());
            });
            var answer = method.invoke(api.getConstructor(ApiClient.class).newInstance(client), arguments.toArray());
            System.out.println(mapper.writeValueAsString(answer));
        }
    }
}
