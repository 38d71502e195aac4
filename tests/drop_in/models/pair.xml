<?xml version="1.0"?>
<net name="pair" version="11">
  <layers>
    <layer id="0" name="first" type="Parameter" version="opset1">
      <data shape="2,3" element_type="f32"/>
      <output><port id="0" precision="FP32" names="x,a"><dim>2</dim><dim>3</dim></port></output>
    </layer>
    <layer id="1" name="second" type="Parameter" version="opset1">
      <data shape="2,3" element_type="f32"/>
      <output><port id="0" precision="FP32" names="b"><dim>2</dim><dim>3</dim></port></output>
    </layer>
    <layer id="2" name="add" type="Add" version="opset1">
      <input><port id="0"><dim>2</dim><dim>3</dim></port><port id="1"><dim>2</dim><dim>3</dim></port></input>
      <output><port id="2" precision="FP32" names="sum"><dim>2</dim><dim>3</dim></port></output>
    </layer>
    <layer id="3" name="relu" type="ReLU" version="opset1">
      <input><port id="0"><dim>2</dim><dim>3</dim></port></input>
      <output><port id="1" precision="FP32" names="positive"><dim>2</dim><dim>3</dim></port></output>
    </layer>
    <layer id="4" name="multiply" type="Multiply" version="opset1">
      <input><port id="0"><dim>2</dim><dim>3</dim></port><port id="1"><dim>2</dim><dim>3</dim></port></input>
      <output><port id="2" precision="FP32" names="product"><dim>2</dim><dim>3</dim></port></output>
    </layer>
    <layer id="5" name="out_0" type="Result" version="opset1">
      <input><port id="0"><dim>2</dim><dim>3</dim></port></input>
    </layer>
    <layer id="6" name="out_1" type="Result" version="opset1">
      <input><port id="0"><dim>2</dim><dim>3</dim></port></input>
    </layer>
  </layers>
  <edges>
    <edge from-layer="0" from-port="0" to-layer="2" to-port="0"/>
    <edge from-layer="1" from-port="0" to-layer="2" to-port="1"/>
    <edge from-layer="2" from-port="2" to-layer="3" to-port="0"/>
    <edge from-layer="0" from-port="0" to-layer="4" to-port="0"/>
    <edge from-layer="1" from-port="0" to-layer="4" to-port="1"/>
    <edge from-layer="3" from-port="1" to-layer="5" to-port="0"/>
    <edge from-layer="4" from-port="2" to-layer="6" to-port="0"/>
  </edges>
  <rt_info><author><name value="nobody"/></author></rt_info>
</net>
