import ai.onnxruntime.OnnxTensor;
import ai.onnxruntime.OrtEnvironment;
import ai.onnxruntime.OrtException;
import ai.onnxruntime.OrtSession;
import java.nio.FloatBuffer;
import java.util.Arrays;
import java.util.Map;

/** Runs a model on ones with Microsoft's Java package, and prints the outputs' sum. */
public final class Client {
  public static void main(String[] arguments) throws OrtException {
    OrtEnvironment environment = OrtEnvironment.getEnvironment();
    float[] ones = new float[32 * 24 * 24];
    Arrays.fill(ones, 1);
    long[] shape = {1, 32, 24, 24};
    try (OrtSession session = environment.createSession(arguments[0]);
        OnnxTensor x = OnnxTensor.createTensor(environment, FloatBuffer.wrap(ones), shape);
        OrtSession.Result outputs = session.run(Map.of("x", x))) {
      FloatBuffer y = ((OnnxTensor) outputs.get(0)).getFloatBuffer();
      double total = 0;
      while (y.hasRemaining()) {
        total += y.get();
      }
      System.out.println(total);
    }
  }
}
