import java.util.List;
import org.openapitools.client.ApiClient;
import org.openapitools.client.api.RerankApi;
import org.openapitools.client.model.*;

public class Rerank {
    public static void main(String[] args) throws Exception {
        var client = new ApiClient();
        client.updateBaseUri(args[0]);  // such as http://localhost:8000
        var candidates = new CandidateList();
        candidates.add(new Candidate().id("hit").score(4.8).groups(List.of("head")));
        candidates.add(new Candidate().id("debut").score(4.1).groups(List.of("tail")));
        var body = new RerankBody().policy("home").candidates(new Candidates(candidates));
        var answer = new RerankApi(client).rerankList(body);
        System.out.println(answer.getStatus());
        answer.getResults().forEach(result -> System.out.println(result.getId()));
    }
}
