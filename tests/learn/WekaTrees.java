import java.io.FileReader;
import java.lang.reflect.Field;
import java.util.StringJoiner;
import weka.classifiers.trees.Id3;
import weka.classifiers.trees.J48;
import weka.classifiers.trees.j48.ClassifierSplitModel;
import weka.core.Attribute;
import weka.core.Instances;

/** Prints Weka's trees for each ARFF file named, as a line of JSON. */
public class WekaTrees {
    public static void main(String[] paths) throws Exception {
        for (String path : paths) {
            Instances data = new Instances(new FileReader(path));
            data.setClassIndex(data.numAttributes() - 1);
            String id3 = "null";
            if (new Id3().getCapabilities().test(data)) {
                Id3 tree = new Id3();
                tree.buildClassifier(data);
                id3 = id3(tree);
            }
            System.out.printf("{\"j48\":%s,\"j48_unpruned\":%s,\"id3\":%s}%n",
                    j48(data, false), j48(data, true), id3);
        }
    }

    static String j48(Instances data, boolean unpruned) throws Exception {
        J48 tree = new J48();
        tree.setUnpruned(unpruned);
        tree.buildClassifier(data);
        return node(get(tree, "m_root"), data);
    }

    static String node(Object tree, Instances data) throws Exception {
        ClassifierSplitModel split = (ClassifierSplitModel) get(tree, "m_localModel");
        StringJoiner weights = new StringJoiner(",", "{\"class_weights\":[", "]");
        for (int c = 0; c < data.numClasses(); c++) weights.add("" + split.distribution().perClass(c));
        if ((Boolean) get(tree, "m_isLeaf")) return weights + "}";
        Attribute attribute = data.attribute((Integer) get(split, "m_attIndex"));
        String cut = attribute.isNumeric() ? ",\"threshold\":" + get(split, "m_splitPoint") : "";
        StringJoiner children = new StringJoiner(",", ",\"children\":[", "]}");
        for (Object child : (Object[]) get(tree, "m_sons")) children.add(node(child, data));
        return weights + ",\"attribute\":\"" + attribute.name() + "\"" + cut + children;
    }

    static String id3(Object tree) throws Exception {
        Attribute attribute = (Attribute) get(tree, "m_Attribute");
        if (attribute == null) return "[]";
        StringJoiner parts = new StringJoiner(",", "[", "]").add("\"" + attribute.name() + "\"");
        for (Object child : (Object[]) get(tree, "m_Successors")) parts.add(id3(child));
        return parts.toString();
    }

    static Object get(Object owner, String name) throws Exception {
        for (Class<?> type = owner.getClass(); ; type = type.getSuperclass()) {
            for (Field field : type.getDeclaredFields()) {
                if (field.getName().equals(name)) {
                    field.setAccessible(true);
                    return field.get(owner);
                }
            }
        }
    }
}
