import java.io.FileReader;
import weka.classifiers.trees.J48;
import weka.core.Instances;

/** Prints J48's best time in seconds over some runs on an ARFF file, and its leaves. */
public class TimeJ48 {
    public static void main(String[] arguments) throws Exception {
        Instances data = new Instances(new FileReader(arguments[0]));
        data.setClassIndex(data.numAttributes() - 1);
        J48 tree = new J48();
        long best = Long.MAX_VALUE;
        for (int run = Integer.parseInt(arguments[1]); run > 0; run--) {
            long start = System.nanoTime();
            tree.buildClassifier(data);
            best = Math.min(best, System.nanoTime() - start);
        }
        System.out.println(best / 1e9 + " " + tree.measureNumLeaves());
    }
}
